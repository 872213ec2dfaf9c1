"""The systems that the two papers describe as related work, or propose as future work."""

from aftertaste.studies.context import Study
from aftertaste.studies.related import factor_models, sentence_aspects, text_features, theme_counts

_MCAULEY, _TEXT_PAPER = "McAuley and Leskovec", "Braun and Timpe"

STUDIES = [
    Study(
        _MCAULEY,
        "experience",
        "Novices and experts",
        factor_models.experience,
        "2013",
        ("user", "item", "time"),
    ),
    Study(
        _MCAULEY,
        "hft",
        "Factors tied to topics",
        factor_models.hft,
        "2013",
        ("text", "user", "item"),
    ),
    Study(_TEXT_PAPER, "topics", "Topics as features", text_features.topics, "Section 8"),
    Study(
        "Qu, Ifrim and Weikum", "opinions", "The bag of opinions", text_features.opinions, "2010"
    ),
    Study(
        "Ganu, Elhadad and Marian",
        "theme-counts",
        "Ratings from praise and complaints",
        theme_counts.theme_counts,
        "2009",
    ),
    Study(
        "McAuley, Leskovec and Jurafsky",
        "sentence-aspects",
        "Aspects from sentences",
        sentence_aspects.sentence_aspects,
        "2012",
        ("text", "aspects"),
    ),
    Study(
        "Joshi, Das, Gimpel and Smith", "syntax", "Syntax as features", text_features.syntax, "2010"
    ),
    Study(_TEXT_PAPER, "html", "HTML tags as features", text_features.html, "Section 5"),
]
