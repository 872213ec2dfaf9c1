"""The experiments of Braun and Timpe's paper on predicting beer and wine ratings from text."""

from functools import partial

from aftertaste.studies.context import Study
from aftertaste.studies.text import (
    classifiers,
    comparison,
    descriptive,
    regressions,
    strongest_words,
    subjects,
    typical,
)

_study = partial(Study, "Braun and Timpe")

STUDIES = [
    _study("ratings", "Ratings and classes", descriptive.ratings, "Figures 1, 7, 10 and 11", ()),
    _study("length", "Length and rating", descriptive.length, "Figures 2 to 5, 8 and 9"),
    _study("months", "Ratings by month", descriptive.months, "Figure 6", ("time",)),
    _study("preparation", "A review before and after", descriptive.preparation, "Figure 12"),
    _study("bayes", "Naive Bayes", classifiers.bayes, "Figure 13"),
    _study("preprocessing", "Features for ridge", regressions.preprocessing, "Figure 14"),
    _study("regularisers", "Penalties", regressions.regularisers, "Section 6.3"),
    _study("svm", "Support vectors", classifiers.support_vectors, "Sections 6.2 and 6.4"),
    _study("classes", "Regression as classes", classifiers.classes, "Figures 19 to 21"),
    _study("balanced", "Balanced classes", classifiers.balanced, "Section 7.3"),
    _study("words", "Positive and negative words", strongest_words.words, "Figures 15 to 18"),
    _study("class-words", "The words of each class", typical.class_words, "Section 7.1.1"),
    _study("parts-of-speech", "Parts of speech", regressions.parts_of_speech, "Figure 22"),
    _study("seasons", "Season from text", subjects.seasons, "Section 7.5", ("text", "time")),
    _study("styles", "Style from text", subjects.styles, "Section 7.6", ("text", "style")),
    _study("stated-scores", "Scores stated in the text", regressions.stated_scores, ""),
    _study("compare", "Data sets side by side", comparison.compare, "Figure 13 and Section 7.2"),
]
