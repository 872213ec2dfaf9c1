"""Taking web markup out of what people wrote."""

import html

import polars as pl

# Only real tag names count, and attributes need a value, so "<3", "a < b" and "<sigh>" stay.
_ATTRIBUTES = r"""(?:\s+[\w:-]+\s*=\s*(?:"[^"<>]*"|'[^'<>]*'|[^\s<>]+))*\s*/?>"""
_BREAK = rf"(?i)(?:</?(?:br|p|div|li|ul|ol|tr|td|table|hr|h[1-6]|blockquote){_ATTRIBUTES})+"
_INLINE = (
    r"(?i)<!--[^<>]*-->|</?(?:a|b|i|u|s|em|strong|span|font|img|sub|sup|small|big|strike|center"
    rf"|code|pre|tt|del|ins|spoiler|html|body|tbody|th){_ATTRIBUTES}"
)
ENTITY = r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});"
_UPDATED = r"^(?:\s*UPDATED:\s*(?:[A-Za-z]{3,9}\.? [0-9]{1,2}, [0-9]{4})?)+"
_LISTED = r"""(?s)^\[(?:u?'(.*)'|u?"(.*)"|)\]$"""
"""A list of one text or none, as a scraper printed it."""
_ESCAPES = {"\\n": "\n", "\\r": "\r", "\\t": " ", "\\xa0": " ", "\\'": "'", "', '": "\n"}
_MOST_LAYERS = 8


def may_need_cleaning(text: str) -> bool:
    """False only where `clean_text` would return the text as it is."""
    marked = "<" in text or "\r" in text or ("&" in text and ";" in text)
    return marked or text.startswith(("UPDATED:", "[")) or not text or text != text.strip()


def clean_text(texts: pl.Series) -> pl.Series:
    """Remove tags, decode entities, drop an "UPDATED:" prefix and trim. Blank text is null."""
    text = pl.first()
    suspect = (
        text.str.contains(r"[<&\r]")
        | text.str.contains(r"^(?:\s|UPDATED:|\[|$)")
        | text.str.contains(r"\s$")
    )
    rows = texts.to_frame().select(suspect.arg_true()).to_series()
    if rows.is_empty():
        return texts
    marked = texts.gather(rows)
    if (listed := marked.str.contains(_LISTED)).any():
        bare = marked.str.replace(_LISTED, "${1}${2}").str.replace_many(_ESCAPES)
        marked = bare.zip_with(listed, marked)
    # Scraped text is often escaped twice, and cleaning a clean text must change nothing.
    for _ in range(_MOST_LAYERS):
        marked = marked.str.replace_all(_BREAK, "\n").str.replace_all(_INLINE, "")
        entities = marked.str.extract_all(ENTITY).explode().drop_nulls().unique()
        meanings = {e: meaning for e in entities if (meaning := html.unescape(e)) != e}
        if not meanings:
            break
        marked = marked.str.replace_many(meanings)
    marked = marked.str.replace_all(r"\r\n?", "\n").str.replace(_UPDATED, "").str.strip_chars()
    return texts.clone().scatter(rows, marked.replace("", None))
