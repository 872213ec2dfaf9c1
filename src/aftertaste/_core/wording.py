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


def signed(value: float) -> str:
    """An effect in rating points: +0.41, -0.03, and 0.00 for one too small to have a sign."""
    return f"{value:+,.2f}" if abs(value) >= 0.005 else "0.00"


def span(low: float, high: float) -> str:
    """An interval of rating points, with a third decimal where two would not show its width."""
    decimals = 2 if high - low >= 0.015 else 3
    return " to ".join(f"{round(end, decimals) + 0.0:,.{decimals}f}" for end in (low, high))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
