"""Masking what points to a person in a text: e-mail addresses, phone numbers and order numbers."""

import re
from collections.abc import Callable

import polars as pl

MASK = "•"
"""Stands for each hidden character. It makes no token, so no vocabulary can learn it."""

_MAY_HOLD_AN_ADDRESS = r"[@＠] ?[\w-]+(?:\.\w| ?[(\[]dot)|[(\[]at[)\]]"
_MAY_HOLD_A_NUMBER = r"[0-9](?:[ A-Z()./–\xa0-]{0,4}[0-9]){6}"
_NOT_ONLY_SCORES = r"[0-9]{3}|[+0][0-9]{1,2}[ .-][0-9]"
"""Polars searches every text for these, and only the few that match meet the patterns below."""

_EMAIL = re.compile(
    r"""(?<![\w.+%-]) [\w.+%'-]{1,64}
    (?: [@＠] | [ ]@[ ](?=[\w-]{1,63}\.(?:com|org|net|edu)\b) | [ ]?[(\[]at[)\]][ ]? )
    (?: [\w-]{1,63} (?: \. | [ ]?[(\[]dot[)\]][ ]? ) ){1,5} [^\W\d_]{2,24}""",
    re.VERBOSE,
)
# These two open with a set of characters, which `re` can skip ahead to.
_CODE = re.compile(r"[A-Z0-9](?<![A-Za-z0-9-].)[A-Z0-9-]{8,60}[A-Z0-9](?![A-Za-z0-9])")
_SEPARATOR = r"\)?[ \xa0]?[-–][ \xa0]?|\)?[ \xa0]\(?|[()./]"
_DIGIT_GROUPS = re.compile(rf"[+(0-9](?:(?<=[0-9])|[+(]?[0-9])[0-9]*(?:(?:{_SEPARATOR})[0-9]+)*")
_SIZE = re.compile(r"\d{1,5}(?:[X-]\d{1,5})+[A-Z]{0,3}")
_DATE = re.compile(
    r"(?:19|20)\d\d([-./]?)(?:0[1-9]|1[0-2])\1(?:[0-2]\d|3[01])(?!\d)"
    r"|(?:19|20)\d\d([-./])\d\d?\2\d\d?(?!\d)"
    r"|[0-3]?\d([-./])[0-3]?\d\3(?:19|20)?\d\d(?![-./]?\d)"
)
_YEAR = re.compile(r"(?:1[0-9]|20)\d\d")
_UNIT = re.compile(r"\s?(?:[%$€£¥]|(?:ml|cl|l|oz|g|kg|mm|cm|km|hz|rpm|mah|lbs?)\b)", re.IGNORECASE)


def mask_contacts(texts: pl.Series) -> pl.Series:
    """Hide e-mail addresses, phone numbers and long order numbers, character for character.

    Scores, prices, years, dates, strengths and sizes stay.

    Parameters
    ----------
    texts : polars.Series
        Strings, which may be null.

    Returns
    -------
    polars.Series
        Texts of the same lengths, so that offsets into one are offsets into the other.

    Examples
    --------
    >>> mask_contacts(pl.Series(["8/10, call 555-867-5309"])).item()
    '8/10, call ••••••••••••'
    """
    if texts.dtype != pl.String:
        return texts
    texts = _rewritten(texts, [_MAY_HOLD_AN_ADDRESS], _without_addresses)
    return _rewritten(texts, [_MAY_HOLD_A_NUMBER, _NOT_ONLY_SCORES], _without_numbers)


def _rewritten(texts: pl.Series, patterns: list[str], rewrite: Callable[[str], str]) -> pl.Series:
    """Rewrite the texts that match all the patterns."""
    rows = texts.str.contains(patterns[0]).arg_true()
    for pattern in patterns[1:]:
        rows = rows.filter(texts.gather(rows).str.contains(pattern))
    if rows.is_empty():
        return texts
    return texts.clone().scatter(rows, [rewrite(text) for text in texts.gather(rows)])


def _without_addresses(text: str) -> str:
    return _EMAIL.sub(lambda match: MASK * len(match[0]), text)


def _without_numbers(text: str) -> str:
    return _DIGIT_GROUPS.sub(_masked_number, _CODE.sub(_masked_code, text))


def _masked_code(match: re.Match[str]) -> str:
    """An order or tracking number has capitals too, and more digits than a product's model has."""
    code = match[0]
    is_long = sum(map(str.isdigit, code)) >= 7 and any(map(str.isalpha, code))
    is_other = _DATE.match(code) or _SIZE.fullmatch(code)
    return MASK * len(code) if is_long and not is_other else code


def _masked_number(match: re.Match[str]) -> str:
    run = match[0]
    if len(run) < 7:
        return run
    # A date may stand just before a number, or before a time of day.
    kept = date[0] if (date := _DATE.match(run.lstrip("("))) else ""
    start = run.index(kept) + len(kept)
    if not _identifies(run[start:].strip()) or _is_amount(match):
        return run
    return run[:start] + MASK * (len(run) - start)


def _is_amount(match: re.Match[str]) -> bool:
    """Whether a number, too short for a full phone number, has a currency or a unit."""
    text, start = match.string, match.start()
    is_price = start > 0 and text[start - 1] in "$€£¥"
    has_unit = _UNIT.match(text, match.end())
    return bool(is_price or has_unit) and sum(map(str.isdigit, match[0])) < 10


def _identifies(run: str) -> bool:
    """Whether groups of digits are shaped like a phone or order number, and like nothing else."""
    groups = re.findall(r"\d+", run)
    sizes, separators = [len(group) for group in groups], set(re.findall(r"[./]", run))
    digits = sum(sizes)
    if digits < 7:
        return False
    if run.lstrip("(").startswith("+") and not separators:
        return digits >= 8
    if max(sizes) >= 7:
        # Neither a round number nor the decimals of a fraction.
        return not run.endswith("0000") and not re.fullmatch(r"\d{1,2}\.\d+", run)
    if groups[0].startswith("0") and len(groups[0]) > 1 and digits >= 9 and min(sizes) >= 2:
        return "/" not in separators or max(sizes) > 4
    if all(_YEAR.fullmatch(group) or len(group) <= 2 for group in groups):
        return False  # Vintages, scores and dates.
    if all(group.endswith("0") for group in groups) or "000" in groups:
        return False  # Sizes, ranges and thousands.
    if digits < 9:
        # Too short to tell from two numbers, but for the usual shapes of a local phone number.
        is_local = re.fullmatch(r"\(?(\d{3}-|\d{4}[ -])\d{4}", run)
        return bool(is_local) and not _YEAR.fullmatch(groups[0])
    if "/" in separators or re.search(r"(?<!\d)\d{1,2}\.\d{1,2}(?!\d)", run):
        return bool(re.search(r"\d{3}\D{1,2}\d{3}\D\d{4}|\d{5}", run))
    return sum(size >= 3 for size in sizes) >= 2 or sizes[-4:] == [3, 2, 2, 2]
