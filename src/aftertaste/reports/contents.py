"""Which sections each kind of result gets, and in what order."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Unpack

from aftertaste import analysis
from aftertaste._core.caller import for_caller, option
from aftertaste._core.figures import Section, Skipped
from aftertaste._core.files import PathLike, check_output
from aftertaste._core.wording import evidence_words, points, shortened
from aftertaste.analysis import GroupComparison, Insights
from aftertaste.analysis.analyze import insights_beside_a_model
from aftertaste.data.reviews import Reviews
from aftertaste.errors import OptionError
from aftertaste.evaluation.results import Evaluation, other_reviews
from aftertaste.io import ReadOptions, Source, read
from aftertaste.model.model import Model
from aftertaste.reports.document import KeyFigure, Report, check_report_name
from aftertaste.reports.sections import (
    accuracy,
    activity,
    changes,
    data_profile,
    drivers,
    review_text,
    suspicious,
    themes,
)
from aftertaste.reports.sections.ranking_tables import headline, standings_sections

if TYPE_CHECKING:
    import polars as pl

    from aftertaste.studies import StudyResults

_ACCURACY = "Leaderboard, predicted against actual, interval coverage and error by activity"
_ANALYSIS = "Data profile, themes, strongest words, sample reviews, contradictions and standings"
_MOST_FINDINGS = 4
_LEADING_STUDIES = ("bayes", "words", "regressions")


def report(
    result: "Model | Evaluation | Insights | StudyResults",
    path: PathLike | None = None,
    *,
    reviews: "Source | None" = None,
    insights: Insights | None = None,
    memory: int | str | None = None,
    **reading: Unpack[ReadOptions],
) -> Report:
    """Make a report: one page that needs no other file.

    Parameters
    ----------
    result
        What `train`, `evaluate`, `insights` or `study` returned.
    path
        Where to write it, if anywhere: a name that ends in .html or .json.
    reviews
        For a model or an evaluation, the reviews behind it. They add the sections of `insights`.
    insights
        What `insights` found in those reviews, if it has been run already.
    memory
        A budget such as "2GB" for the whole process, while those reviews are read and analysed. If
        they do not fit in it, a random sample of them is analysed.
    **reading
        How to read them. See `ReadOptions`.

    Returns
    -------
    Report
        It shows itself in a notebook.

    Examples
    --------
    >>> import aftertaste as at
    >>> found = at.insights(at.generate(200, words=0), by="style")
    >>> [section.title for section in at.report(found).sections]
    ['Beyond the text', 'Styles', 'The data']
    """
    if path is not None:
        check_output(path)
        check_report_name(path)
    match result:
        case Model() | Evaluation():
            if reviews is not None and memory is not None and insights is None:
                insights, reviews = insights_beside_a_model(reviews, memory, reading)
            elif reviews is not None:
                reviews = read(reviews, **reading)
            if isinstance(result, Model):
                made = _of_model(result, result.evaluation, reviews, insights)
            else:
                made = _of_model(None, result, reviews, insights)
        case Insights():
            made = _of_insights(result)
        case _:
            made = _of_studies(result)
    if path is not None:
        made.save(path)
    return made


def _of_insights(found: Insights) -> Report:
    command = for_caller(command_line="train --report", python="report(model)")
    unmeasured = Skipped("accuracy", _ACCURACY, f"These describe a model: use `{command}`.")
    sections = [*_causes(found), *_standings(found), *_doubts(found), *_text(found)]
    return Report(
        "What the reviews say",
        found.profile.source,
        found.synthetic,
        [*_findings(found), data_profile.describe_data(found.profile, found.synthetic)],
        _data_figures(found),
        found.cautions,
        *_partition([*sections, *_closing(found), unmeasured]),
    )


def _of_model(
    model: Model | None,
    evaluation: Evaluation | None,
    reviews: Reviews | None,
    found: Insights | None,
) -> Report:
    table = None if reviews is None else _table_behind(model, evaluation, reviews)
    found = found or (None if reviews is None else analysis.insights(reviews))
    summary, key_figures = [], []
    parts: list[Section | Skipped] = []
    if found:
        summary.append(data_profile.describe_data(found.profile, found.synthetic))
        # Figures for random and for the latest reviews stand in pairs, and fill their rows.
        key_figures = _data_figures(found)[
            : (0 if evaluation.latest else 1) if evaluation else None
        ]
    elif model:
        kinds = evidence_words(model.evidence[0])
        summary.append(
            f"This {model.name} model learned from {model.rows:,} reviews, using {kinds}."
        )
    if evaluation:
        summary.append(accuracy.describe_accuracy(evaluation))
        key_figures += accuracy.key_figures(evaluation)
        parts += [
            accuracy.leaderboard_section(evaluation),
            accuracy.calibration_section(evaluation),
        ]
        parts.append(activity.activity_section(evaluation, table))
    else:
        reason = f"The model was trained with {option('holdout', 0)}, or was loaded from a file."
        parts.append(Skipped("accuracy", _ACCURACY, reason))
    if found:
        summary += _findings(found)[:2]
        parts += [*_text(found, model), *_causes(found), *_standings(found), *_doubts(found)]
        parts += _closing(found)
    else:
        parts.append(Skipped("analysis", _ANALYSIS, "The reviews were not given: pass reviews=."))
    return Report(
        "How well ratings can be predicted",
        found.profile.source if found else "",
        bool((model and model.schema.synthetic) or (evaluation and evaluation.synthetic)),
        summary,
        key_figures,
        [
            *(evaluation.notes if evaluation else ()),
            *(found.cautions if found else ()),
        ],
        *_partition(parts),
    )


def _table_behind(
    model: Model | None, evaluation: Evaluation | None, reviews: Reviews
) -> "pl.DataFrame":
    table = reviews.for_training().table
    if evaluation and not evaluation.on_test_file:
        evaluation.check_rows(table["rating"])
        if model and model.rows != table.height:
            raise other_reviews()
    return table


def _of_studies(results: "StudyResults") -> Report:
    # Imported here, since it brings every learner with it.
    from aftertaste.studies import StudyResults

    if not isinstance(results, StudyResults):
        raise OptionError(
            "A report is made from the result of train, evaluate, insights or study, "
            f"not from {type(results).__name__}."
        )
    # A report is passed on, and the folders of its maker's machine are nobody's business.
    sets = [replace(each, name=PurePath(each.name).name) for each in results.data]
    findings = {section.name: section.finding for section in results.sections}
    leading = [findings[name] for name in _LEADING_STUDIES if name in findings]
    return Report(
        "Experiments in rating prediction",
        sets[0].name,
        results.synthetic,
        [" ".join(each.describe() for each in sets), *(leading or [*findings.values()])[:3]],
        [
            KeyFigure(f"{sets[0].reviews:,}", "rated reviews"),
            *_counted(items=sets[0].items, users=sets[0].users),
            KeyFigure(points(sets[0].mean), "mean rating"),
        ],
        [],
        results.sections,
        results.skipped,
    )


def _text(found: Insights, model: Model | None = None) -> Iterator[Section | Skipped]:
    if found.words is not None and found.contradictions is not None:
        yield review_text.words_section(found.words, found.text_r2 or 0)
        yield review_text.examples_section(found.examples, model)
        yield review_text.contradictions_section(found, found.contradictions)


def _causes(found: Insights) -> Iterator[Section]:
    for comparison in found.comparisons:
        yield changes.comparison_section(comparison, told=comparison in _leading(found))
    if found.themes is not None:
        yield themes.themes_section(found, found.themes)
    if found.drivers:
        yield drivers.drivers_section(found.drivers)


def _standings(found: Insights) -> Iterator[Section]:
    for standings in found.standings.values():
        yield from standings_sections(standings, found.profile.mean)


def _doubts(found: Insights) -> Iterator[Section]:
    if found.suspicious is not None and found.suspicious.height:
        yield suspicious.suspicious_section(found.suspicious, found.profile.rows)


def _closing(found: Insights) -> list[Section | Skipped]:
    skipped = [Skipped(s.name, shortened(s.title, 120), s.reason) for s in found.skipped]
    return [data_profile.data_section(found.profile), *skipped]


def _leading(found: Insights) -> list[GroupComparison]:
    return [each for each in found.comparisons if each.clear][:2] or found.comparisons[:1]


def _findings(found: Insights) -> list[str]:
    """What changed and what to fix; words and standings fill the room that these leave."""
    facts = [each for each in found.drivers if each.kind != "sub-rating" or found.themes is None]
    causes = [themes.describe_themes(found), drivers.describe_drivers(facts)[:1]]
    if found.themes is not None and not found.themes["clear"].any():
        causes.reverse()
    sentences = [*map(changes.describe_comparison, _leading(found)), *causes[0], *causes[1]]
    if found.themes is None and found.words is not None:
        sentences.append(review_text.describe_words(found.words))
    series = sorted(found.standings.values(), key=lambda each: not each.ordered)
    told = {each.by for each in found.comparisons}
    sentences += [*filter(None, (headline(each) for each in series if each.by not in told))][:1]
    return [sentence for sentence in sentences if sentence][:_MOST_FINDINGS]


def _data_figures(found: Insights) -> list[KeyFigure]:
    profile, counts, scale = found.profile, found.profile.counts, found.profile.scale
    figures = [KeyFigure(f"{profile.rows:,}", "rated reviews" if scale else "reviews")]
    figures += _counted(items=counts.get("items", 0), users=counts.get("users", 0))
    if scale and profile.mean is not None:
        label = f"mean rating, from {scale.low:g} to {scale.high:g}"
        figures.append(KeyFigure(points(profile.mean), label))
    return figures


def _counted(**counts: int) -> list[KeyFigure]:
    return [KeyFigure(f"{count:,}", name) for name, count in counts.items() if count > 1]


def _partition(parts: list[Section | Skipped]) -> tuple[list[Section], list[Skipped]]:
    sections = [part for part in parts if isinstance(part, Section)]
    return sections, [part for part in parts if isinstance(part, Skipped)]
