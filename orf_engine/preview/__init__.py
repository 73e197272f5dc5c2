"""The work behind the guided panel: quick classification of what is on the screen."""
