"""The range and step of a rating."""

from dataclasses import dataclass

from aftertaste._core.serialization import State


@dataclass(frozen=True)
class Scale(State, tag="scale"):
    """The range and step of a rating.

    Attributes
    ----------
    low, high : float
        The lowest and highest rating allowed.
    step : float or None
        The gap between allowed ratings; None where they are continuous.
    guessed : bool
        False where the user gave the range.

    Examples
    --------
    >>> import aftertaste as at
    >>> at.generate(10).schema.scale
    Scale(low=1.0, high=5.0, step=0.5, guessed=True)
    """

    low: float
    high: float
    step: float | None = None
    guessed: bool = True

    def describe(self) -> str:
        """The scale in words.

        Returns
        -------
        str

        Examples
        --------
        >>> import aftertaste as at
        >>> at.generate(10).schema.scale.describe()
        '1 to 5 in steps of 0.5 (a guess)'
        """
        steps = f" in steps of {self.step:g}" if self.step else ""
        return f"{self.low:g} to {self.high:g}{steps}{' (a guess)' if self.guessed else ''}"
