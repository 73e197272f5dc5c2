"""The Processing provider. Its algorithms are generated from the engine's jobs."""
