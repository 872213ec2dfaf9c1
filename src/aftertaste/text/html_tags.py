"""HTML tags as words, which Braun and Timpe propose as features."""

import polars as pl

_NAMES = {"emphasis": "b|strong|i|em|u", "links": "a", "breaks": "br|p|li"}


def count_html_tags(texts: pl.Series) -> pl.DataFrame:
    """How often each text opens a tag for `emphasis`, `links` and `breaks`.

    Parameters
    ----------
    texts
        As written: `read` strips tags. An escaped tag, such as "&lt;b&gt;", counts too.

    Examples
    --------
    >>> count_html_tags(pl.Series(["<b>Wow</b><br/><i>and</i> a < b"])).row(0, named=True)
    {'emphasis': 2, 'links': 0, 'breaks': 1}
    """
    written = pl.lit(texts).fill_null("").str.replace_many({"&lt;": "<", "&gt;": ">"})
    return pl.select(
        written.str.count_matches(rf"(?i)<(?:{names})(?:\s+[\w-]+\s*=[^<>]*)?\s*/?>").alias(kind)
        for kind, names in _NAMES.items()
    )


def with_html_words(texts: pl.Series, counts: pl.DataFrame | None = None) -> pl.Series:
    """Each text, and then a word such as "htmlemphasis" for each tag, which any text learner uses.

    Parameters
    ----------
    texts
        As written, unless `counts` is given.
    counts
        From `count_html_tags`.

    Examples
    --------
    >>> with_html_words(pl.Series(["<b>Wow</b>", "Flat"])).to_list()
    ['<b>Wow</b>. htmlemphasis', 'Flat']
    """
    counts = count_html_tags(texts) if counts is None else counts
    words = (pl.lit(f". html{kind}").repeat_by(kind).list.join("") for kind in counts.columns)
    return counts.select(pl.concat_str(pl.lit(texts), *words)).to_series().alias(texts.name)
