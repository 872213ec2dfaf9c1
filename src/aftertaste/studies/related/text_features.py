"""What topics, opinions, syntax and HTML tags add to ridge on words."""

import numpy as np

from aftertaste._core.caller import option
from aftertaste._core.figures import Cell, Chart, Table
from aftertaste._core.wording import percent
from aftertaste.learners.baselines import Mean
from aftertaste.learners.text.opinions import ROLES, BagOfOpinions, FittedOpinions
from aftertaste.learners.text.ridge import Ridge
from aftertaste.learners.text.topic_ridge import FittedTopicRidge, TopicRidge
from aftertaste.studies.context import Context, Findings, Unsuited
from aftertaste.studies.experiment import Experiment, Scored
from aftertaste.studies.text.regressions import tuned_penalty
from aftertaste.studies.verdicts import against, error_table, gain
from aftertaste.text.html_tags import count_html_tags, with_html_words

_TERMS = "words and bigrams"
_TOPIC_WORDS, _SHOWN = 8, 10
_FEWEST_USES = 30
_PARSED_REVIEWS = 5000


def topics(context: Context) -> Findings:
    experiment = Experiment.of(context)
    runs = experiment.run_all(
        {
            "mean": Mean(),
            "topics": TopicRidge(with_terms=False),
            _TERMS: Ridge(),
            f"{_TERMS}, with topics": TopicRidge(**tuned_penalty(experiment)),
        }
    )
    mean, alone, plain, both = runs.values()
    assert isinstance(alone.fit, FittedTopicRidge)
    figures: list[Table | Chart] = [error_table("Ridge on LDA topics", runs, experiment.note)]
    if gain(alone, mean) > 0:
        figures.append(_topic_table(experiment, alone.fit))
    return Findings(
        f"Alone, {len(alone.fit.weights)} LDA topics give an R² of {alone.r2:.3f}, "
        f"{against(alone, mean)} the mean. {_added('them', both, plain)}",
        figures,
    )


def _topic_table(experiment: Experiment, fit: FittedTopicRidge) -> Table:
    shares, ratings = fit.topics.shares(experiment.test.features), experiment.test.ratings
    means, words = ratings @ shares / shares.sum(axis=0), fit.topics.top_words(_TOPIC_WORDS)
    rows: list[list[Cell]] = [
        [", ".join(words[at]), 100 * float(shares[:, at].mean()), float(means[at])]
        for at in np.argsort(-means)
    ]
    note = "On the test reviews, each of which counts towards a topic's mean by its share of it."
    return Table("The topics", ["words", "percent of the text", "mean rating"], rows, note)


def opinions(context: Context) -> Findings:
    experiment = Experiment.of(context)
    runs = experiment.run_all(
        {
            "mean": Mean(),
            "opinions": BagOfOpinions(with_terms=False),
            "words": Ridge(ngrams=(1, 1)),
            "opinions, then words": BagOfOpinions(),
            _TERMS: Ridge(),
        }
    )
    mean, alone, words, both, bigrams = runs.values()
    assert isinstance(alone.fit, FittedOpinions)
    if not alone.fit.weights.any():
        raise Unsuited("No word of the English sentiment lexicon helps to predict the rating.")
    figures: list[Table | Chart] = [error_table("Opinion triples", runs, experiment.note)]
    if gain(alone, mean) > 0:
        figures += _opinion_tables(experiment, alone.fit)
    return Findings(
        f"Alone, opinion triples give an R² of {alone.r2:.3f}. With ridge on words they give "
        f"{both.r2:.3f}, which is {against(both, words)} words alone ({words.r2:.3f}) and "
        f"{against(both, bigrams)} {_TERMS} ({bigrams.r2:.3f}).",
        figures,
    )


def _opinion_tables(experiment: Experiment, fit: FittedOpinions) -> list[Table]:
    uses, tables = fit.reviews_using(experiment.training.features), []
    notes = {
        "root": "A review's prediction moves by the mean score of its opinions.",
        "modifier": "A positive weight strengthens the root, whichever way that points.",
        "negator": "The weight weakens the root, and reverses it if it is the larger.",
    }
    for at, role in enumerate(ROLES):
        weights = fit.weights[:, at] * (fit.signs if role == "root" else 1)
        (common,) = np.nonzero((uses[:, at] >= _FEWEST_USES) & (weights != 0))
        order = common[np.argsort(-weights[common])].tolist()
        ends = dict.fromkeys(order[:_SHOWN] + order[-_SHOWN:])
        rows: list[list[Cell]] = [
            [fit.words.names[w], float(weights[w]), int(uses[w, at])] for w in ends
        ]
        note = f"{notes[role]} Each is in at least {_FEWEST_USES} training reviews."
        tables.append(Table(f"The strongest {role}s", [role, "weight", "reviews"], rows, note))
    return [table for table in tables if table.rows]


def syntax(context: Context) -> Findings:
    experiment, tagged = Experiment.of(context), "with part-of-speech n-grams"
    if parses := context.tagger == "spacy":
        experiment = experiment.sample(_PARSED_REVIEWS)
    penalty = tuned_penalty(experiment)
    learners = {_TERMS: Ridge(), tagged: Ridge(tag_ngrams=True, **penalty)}
    if parses:
        learners["with dependency pairs"] = Ridge(dependencies=True, **penalty)
    runs = experiment.run_all(learners)
    finding, note = _added("part-of-speech n-grams", runs[tagged], runs[_TERMS]), experiment.note
    if parses:
        finding += " " + _added("dependency pairs", runs["with dependency pairs"], runs[_TERMS])
    else:
        note += f" {option('tagger', 'spacy')} adds dependency pairs."
    return Findings(finding, [error_table("Ridge with syntax", runs, note)])


def html(context: Context) -> Findings:
    if context.written_texts is None:
        raise Unsuited("Reading strips tags, so it needs a file or frame that can be read again.")
    experiment = Experiment.of(context)
    counts = count_html_tags(context.written_texts().gather(experiment.positions))
    has_tag, ratings = counts.to_numpy() > 0, experiment.data.ratings
    if (tagging := int(has_tag.any(axis=1).sum())) < _FEWEST_USES:
        raise Unsuited(f"It needs {_FEWEST_USES} reviews with HTML tags, and there are {tagging}.")
    marked = experiment.with_texts(with_html_words(experiment.table["text"], counts))
    plain, tagged = experiment.run(Ridge()), marked.run(Ridge(**tuned_penalty(experiment)))
    rows: list[list[Cell]] = [
        [
            kind,
            int(has.sum()),
            *(float(ratings[each].mean()) if each.any() else None for each in (has, ~has)),
        ]
        for kind, has in zip(counts.columns, has_tag.T, strict=True)
    ]
    columns = ["tags", "reviews", "their mean rating", "that of the others"]
    return Findings(
        f"{percent(tagging / len(ratings))} of the reviews have HTML tags. "
        + _added("their counts", tagged, plain),
        [
            error_table("Ridge with tags", {_TERMS: plain, "with tags": tagged}, experiment.note),
            Table("Reviews with each kind of tag", columns, rows),
        ],
    )


def _added(what: str, richer: Scored, plain: Scored) -> str:
    return (
        f"With {what} beside {_TERMS}, ridge has an R² of {richer.r2:.3f}, "
        f"{against(richer, plain)} {plain.r2:.3f} without."
    )
