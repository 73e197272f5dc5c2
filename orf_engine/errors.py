"""The exceptions that the engine raises on purpose."""


class OrfError(Exception):
    """A problem that the user can act on. The message names the cause and, where there is one, the remedy."""


class Cancelled(OrfError):
    """The user stopped the job."""

    def __init__(self, message: str = "Cancelled.") -> None:
        super().__init__(message)
