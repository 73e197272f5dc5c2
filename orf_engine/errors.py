"""The exceptions that the engine raises on purpose."""


class OrfError(Exception):
    """A problem that the user can act on. The message names the cause and, where there is one, the remedy."""


class Cancelled(Exception):
    """The user stopped the job. It is no OrfError, so that a step which goes on past a bad input never hides it."""

    def __init__(self, message: str = "Cancelled.") -> None:
        super().__init__(message)


class NotRepresented(OrfError):
    """Almost all of an input lies outside the training data."""

    def __init__(self, name: str, reason: str, remedy: str) -> None:
        self.reason = reason
        super().__init__(
            f"The training spectra do not represent {name}: {reason}. {remedy}. "
            "To go on all the same, choose the advanced option 'Classify even if the training spectra do not "
            "represent the input' (--force)."
        )


class Overcast(NotRepresented):
    """An image shows cloud or haze, and hardly any ground."""

    def __init__(self, name: str, cloud_share: str) -> None:
        self.reason = f"{cloud_share} of it is hidden, and the rest is hazy too"
        OrfError.__init__(self, f"{name} looks like cloud or haze: {self.reason}. If it is clear, train on it.")
