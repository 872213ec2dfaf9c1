"""Choosing studies, running them in turn and recording why any were skipped."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack, get_args

import polars as pl

from aftertaste._core.caller import option
from aftertaste._core.figures import Section, Skipped
from aftertaste._core.options import require_one_of, with_options
from aftertaste._core.progress import log, task, track
from aftertaste.data.reviews import Reviews
from aftertaste.errors import InputError, OptionError
from aftertaste.io import ReadOptions, Source, input_files, read
from aftertaste.model.training_data import rated_rows, with_contacts_masked
from aftertaste.parallel import limit_threads
from aftertaste.studies import history, related, text
from aftertaste.studies.context import Context, Study, StudySplit, Unsuited
from aftertaste.studies.results import DataSummary, StudyResults
from aftertaste.text.spacy_tags import load_spacy
from aftertaste.text.words import Tagger, WordOptions
from aftertaste.validation.splits import check_seed

GROUPS: dict[str, Sequence[Study]] = {
    "text": text.STUDIES,
    "history": history.STUDIES,
    "related": related.STUDIES,
}
STUDIES = {each.name: each for group in GROUPS.values() for each in group}

_NEEDS = {
    "text": "review text. If the file has any, name its column with {option}",
    "user": "users. If the file has them, name their column with {option}",
    "item": "items. If the file has them, name their column with {option}",
    "time": "dates. If the file has them, name their column with {option}",
    "aspects": "aspect ratings. If the file has them, name each with {option}",
    "style": "a column named style",
    "abv": "a column named ABV",
}


def study(
    reviews: Source,
    *,
    only: str | Sequence[str] = (),
    compare: Sequence[Source] | Mapping[str, Source] = (),
    seed: int = 0,
    threads: int | None = None,
    classes: Sequence[float] | None = None,
    tagger: Tagger = "lexicon",
    southern: bool = False,
    split: StudySplit = "random",
    neighbors_of: str | None = None,
    min_common: int = 10,
    **reading: Unpack[ReadOptions],
) -> StudyResults:
    """Run the experiments of Braun and Timpe on text, and of Jiao and Fang on rating history.

    Parameters
    ----------
    reviews
        Anything that `read` takes.
    only
        Names of studies, or the groups "text", "history" and "related". By default, all of them.
    compare
        Other data sets, by name if you like. `classes` and `reading` do not apply to them.
    seed
        Fixes the split, the samples and the fits.
    threads
        How many threads to use; by default, one for each core.
    classes
        The lowest rating of each class. By default, they follow from the scale.
    tagger
        The source of lemmas and parts of speech: "lexicon" or "spacy".
    southern
        Call December to February summer.
    split
        Test on "random" rows, the latest in "time", or whole users or items ("user", "item").
        "first" trains on the first rows of the file, as Jiao and Fang do.
    neighbors_of
        The user whom `one-user` follows. By default, the one whose neighbours know most.
    min_common
        The fewest items that the paper's neighbours must share.
    **reading
        See `ReadOptions`.

    Returns
    -------
    StudyResults
        A study that the data cannot support is listed in its `skipped`, with the reason.

    Examples
    --------
    >>> import aftertaste as at
    >>> results = at.study(at.generate(200), only=["years", "ratings"])
    >>> [section.name for section in results.sections]
    ['ratings', 'years']
    """
    chosen = choose_studies([only] if isinstance(only, str) else only)
    if with_options(WordOptions, {"tagger": tagger}, "study").tagger == "spacy":
        load_spacy()  # Its absence is reported before any work.
    check_seed(seed)
    require_one_of(get_args(StudySplit), split, "split")
    if not isinstance(min_common, int) or min_common < 1:
        raise OptionError(f"min_common must be a whole number above 0, not {min_common!r}.")
    with limit_threads(threads):
        clean = read(reviews, **reading)
        for line in () if clean is reviews else clean.reading.summary():
            log.info(line)
        main = replace(
            _context(clean, None, 1, seed, classes),
            neighbors_of=neighbors_of,
            min_common=min_common,
            written_texts=partial(_written_texts, reviews, reading, clean)
            if _can_reread(reviews)
            else None,
        )
        if neighbors_of is not None and neighbors_of not in main.features.labels("user").names:
            raise OptionError(f"No rated review is by the user {neighbors_of!r}.")
        others = [
            _context(read(source), name, number, seed, None)
            for number, (name, source) in enumerate(_named(compare), 2)
        ]
        contexts = _with_short_names([main, *others])
        main, *others = (
            replace(each, tagger=tagger, southern=southern, split=split) for each in contexts
        )
        main = replace(main, others=tuple(others))
        if split != "random":
            main.is_test  # noqa: B018  (A split that cannot be made is an error, not many skips.)
        return _run(chosen, main)


def choose_studies(names: Sequence[str]) -> list[Study]:
    """In the papers' order, whatever the order of `names`. No names means all."""
    for name in names:
        require_one_of([*STUDIES, *GROUPS], name, "study")
    return [
        each
        for group, studies in GROUPS.items()
        for each in studies
        if not names or each.name in names or group in names
    ]


def _named(compare: Sequence[Source] | Mapping[str, Source]) -> list[tuple[str | None, Source]]:
    if isinstance(compare, Mapping):
        return list(compare.items())
    return [(None, each) for each in (compare if isinstance(compare, list | tuple) else [compare])]


def _can_reread(source: Source) -> bool:
    """Not a pipe, nor reviews that are clean already."""
    parts = source if isinstance(source, list | tuple) else [source]
    if any(isinstance(part, Reviews) or (isinstance(part, str) and part == "-") for part in parts):
        return False
    return all(path.is_file() for path in input_files(source))


def _written_texts(source: Source, reading: ReadOptions, clean: Reviews) -> pl.Series:
    # A kept column is not cleaned. Capitals tell a column named "text" from the role.
    names = [name.upper() for name in clean.schema.sources["text"]]
    table = read(source, **reading | ReadOptions(keep=names)).table
    written = table.select(pl.concat_str(names, separator=" ", ignore_nulls=True)).to_series()
    return written.filter(clean.training_rows())


def _context(
    reviews: Reviews, name: str | None, number: int, seed: int, classes: Sequence[float] | None
) -> Context:
    files = [file.name for file in reviews.reading.files]
    from_file = files[0] if files and Path(files[0]).suffix else f"set {number}"
    rated = with_contacts_masked(reviews.for_training())
    return Context(name or from_file, rated, rated_rows(rated, classes), seed)


def _with_short_names(contexts: list[Context]) -> list[Context]:
    """A file's own name, with its folder or its number where that would not tell it apart."""
    paths = [Path(context.name) for context in contexts]
    choices = (
        [path.name for path in paths],
        [str(Path(path.parent.name, path.name)) for path in paths],
        [f"{path.name} ({number})" for number, path in enumerate(paths, 1)],
    )
    names = next(each for each in choices if len(set(each)) == len(each))
    return [replace(context, name=name) for context, name in zip(contexts, names, strict=True)]


def _run(studies: list[Study], context: Context) -> StudyResults:
    sections, skipped, seconds = [], [], {}
    for each in track(studies, "Studies", len(studies)):
        started = time.perf_counter()
        try:
            _check_columns(each, context)
            with task(each.title):
                finding, figures = each.run(context)
        except (Unsuited, InputError) as reason:
            skipped.append(Skipped(each.name, each.title, str(reason)))
        else:
            sections.append(Section(each.name, each.title, finding, figures, each.source))
            seconds[each.name] = round(time.perf_counter() - started, 2)
    data = [_describe(each) for each in (context, *context.others)]
    synthetic = any(each.synthetic for each in data)
    return StudyResults(data, synthetic, context.seed, sections, skipped, seconds, context.split)


def _check_columns(each: Study, context: Context) -> None:
    features = context.features
    for need in each.needs:
        columns = features.schema.aspects if need == "aspects" else [need]
        if not any(features.any_present(column) for column in columns):
            raise Unsuited(f"It needs {_NEEDS[need].format(option=option(need))}.")


def _describe(context: Context) -> DataSummary:
    table = context.reviews.table
    users, items = (len(context.features.labels(name).names) for name in ("user", "item"))
    with_text = int((table["text"].str.len_bytes() > 0).sum()) if "text" in table.columns else 0
    return DataSummary(
        context.name,
        table.height,
        with_text,
        users,
        items,
        context.scale.describe(),
        float(context.ratings.mean()),
        float(context.ratings.std()),
        context.reviews.schema.synthetic,
    )
