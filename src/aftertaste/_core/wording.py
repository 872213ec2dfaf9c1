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


def percent(share: float) -> str:
    """34%, 4.2%, 0.03%; and 100% only of everything."""
    value = 100 * share
    if 0 < value < 0.1:
        return f"{value:.2f}%" if value >= 0.01 else "<0.01%"
    if 99.5 <= value < 100:
        return f"{min(value, 99.9):.1f}%"
    return f"{value:.{int(0 < value < 9.95)}f}%"


def decimals_for(largest: float) -> int:
    """For a column of effects in rating points, given the size of the largest."""
    return 2 if largest >= 0.15 else 3


def fixed(value: float, decimals: int = 2, *, signed: bool = False) -> str:
    """0.41, or +0.41 if `signed`. What rounds to zero has no sign."""
    rounded = round(value, decimals) + 0.0
    return f"{rounded:{'+' if signed and rounded else ''},.{decimals}f}"


def span(low: float, high: float, decimals: int = 2) -> str:
    return f"{fixed(low, decimals)} to {fixed(high, decimals)}"


def in_quotes(text: str, most: int) -> str:
    """A passage as a sentence of its own."""
    text = shortened(text, most)
    return f"“{text}{'.' * text[-1:].isalnum()}”"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
