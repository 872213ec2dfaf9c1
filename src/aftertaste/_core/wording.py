"""Numbers and names as they appear in a sentence."""

from collections.abc import Iterable

_NAME_LENGTH = 70


def points(value: float) -> str:
    """A rating or an error: 3.87, 0.41, 88.5."""
    return f"{value:,.{1 if abs(value) >= 20 else 2 if abs(value) >= 0.01 or not value else 4}f}"


def series(words: Iterable[str]) -> str:
    *first, last = list(words) or [""]
    return f"{', '.join(first)} and {last}" if first else last


def shortened(text: str, most: int = _NAME_LENGTH) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def evidence_words(label: str) -> str:
    """ "text+history" as "text and history"."""
    return "no evidence" if label == "none" else series(label.split("+"))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def quoted(values: list[str], most: int = 40) -> str:
    """Users' names or values for a message: shortened, and with control characters escaped."""
    shown = [repr(value if len(value) <= 50 else value[:49] + "…") for value in values[:most]]
    return ", ".join(shown) + (f" and {len(values) - most:,} more" if len(values) > most else "")
