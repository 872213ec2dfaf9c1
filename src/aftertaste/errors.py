"""Errors that a user can mend. Each message names the cause and says what to do next."""


class AftertasteError(Exception):
    """The base of every error that is about the user's input and not a fault of ours."""


class InputError(AftertasteError):
    """The reviews cannot be read, or cannot support what was asked."""


class OptionError(AftertasteError, ValueError):
    """An option is unknown, or its value is not allowed."""


class OutputError(AftertasteError):
    """A result cannot be written where it was asked for."""


class ModelFileError(AftertasteError):
    """A model file is missing, damaged or from a newer release."""
