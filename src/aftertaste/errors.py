"""Errors that a user can mend. Each message names the cause and says what to do next."""


class AftertasteError(Exception):
    """The base of every error that is about the user's input and not a fault of ours.

    Examples
    --------
    >>> import aftertaste as at
    >>> issubclass(at.InputError, at.AftertasteError)
    True
    """


class InputError(AftertasteError):
    """The reviews cannot be read, or cannot support what was asked.

    Examples
    --------
    >>> import aftertaste as at
    >>> at.insights(at.generate(1))
    Traceback (most recent call last):
    aftertaste.errors.InputError: Too few rated rows to compare: there are 1.
    """


class OptionError(AftertasteError, ValueError):
    """An option is unknown, or its value is not allowed.

    Examples
    --------
    >>> import aftertaste as at
    >>> at.generate(0)
    Traceback (most recent call last):
    aftertaste.errors.OptionError: rows, users and items must be at least 1, and words at least 0.
    """


class OutputError(AftertasteError):
    """A result cannot be written where it was asked for.

    Examples
    --------
    >>> import aftertaste as at
    >>> at.write_table(at.generate(5).table, "nowhere/reviews.csv")
    Traceback (most recent call last):
    aftertaste.errors.OutputError: The folder nowhere does not exist. Create it first.
    """


class ModelFileError(AftertasteError):
    """A model file is missing, damaged or from a newer release.

    Examples
    --------
    >>> import aftertaste as at
    >>> at.load("missing.model")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    aftertaste.errors.ModelFileError: Cannot open the model missing.model: ...
    """
