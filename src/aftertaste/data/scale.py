"""The range and step of a rating."""

from dataclasses import dataclass

from aftertaste._core.serialization import State


@dataclass(frozen=True)
class Scale(State, tag="scale"):
    low: float
    high: float
    step: float | None = None
    """The gap between allowed ratings; None where they are continuous."""
    guessed: bool = True

    def describe(self) -> str:
        steps = f" in steps of {self.step:g}" if self.step else ""
        return f"{self.low:g} to {self.high:g}{steps}{' (a guess)' if self.guessed else ''}"
