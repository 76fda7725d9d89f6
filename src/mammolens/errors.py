"""The errors that mammolens raises on purpose. Each message names the cause and the way out."""

from mammolens.header import Header


class MammolensError(Exception):
    """Something that the user can put right. The command line exits with 1."""


class UsageError(MammolensError):
    """The request itself is wrong: an option, a recipe, a missing extra. Exits with 2."""


class InputError(MammolensError):
    """One image cannot be analysed. `header` still places it in its study, where it was read."""

    def __init__(self, message: str, header: Header | None = None) -> None:
        super().__init__(message)
        self.header = header


class UnsupportedError(InputError):
    """The file is sound, but it is not a 2D mammogram that a model can judge."""
