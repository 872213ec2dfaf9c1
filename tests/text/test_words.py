import hashlib
import subprocess
import sys
from datetime import datetime
from importlib.util import find_spec

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aftertaste as at
from aftertaste.data.schema import Schema
from aftertaste.features.dataset import Dataset
from aftertaste.features.experience import Experience
from aftertaste.features.vectorizer import TextOptions, TextVectorizer, prepared_corpus
from aftertaste.learners.text.ridge import Ridge
from aftertaste.text import spacy_tags
from aftertaste.text.tags import TAGS, _lexicon
from aftertaste.text.words import TAGGERS, WordOptions

needs_spacy = pytest.mark.skipif(
    not (find_spec("spacy") and find_spec(spacy_tags.MODEL)), reason="needs spaCy and its model"
)
both_taggers = pytest.mark.parametrize(
    "tagger", ["lexicon", pytest.param("spacy", marks=needs_spacy)]
)


def rows(*texts, **columns):
    table = pl.DataFrame({"text": pl.Series(texts, dtype=pl.String), **columns})
    return Dataset.of(table, Schema())


def prepared(*texts, **options):
    corpus = prepared_corpus(rows(*texts), WordOptions(**options))
    tokens = corpus.joined()
    pieces = np.split(tokens.ids, tokens.offsets[1:-1])
    return [" ".join(corpus.words[word] for word in piece) for piece in pieces]


def test_default_options_cost_nothing():
    features = rows("A thin beer.")
    assert prepared_corpus(features, WordOptions()) is features.corpus
    heavy = "{'simplemma', 'Stemmer', 'spacy', 'sklearn', 'scipy.sparse'}"
    code = (
        "import sys, aftertaste.learners.text.lasso, aftertaste.learners.text.svm;"
        f"sys.exit(sorted({heavy} & set(sys.modules)) or 0)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_stop_words_spare_what_decides_a_review():
    text = "It is not too thin, and the body is very full"
    assert prepared(text, stop_words=True) == ["not too thin , body very full"]


def test_named_words_are_removed_whole_in_any_case():
    assert prepared("An IPA to anticipate", without_words=("Ipa",)) == ["an to anticipate"]


@both_taggers
def test_lemmas_split_contractions(tagger):
    texts = "I don’t like the hops", None, "It's poured", "We can't"
    expected = ["i do not like the hop", "", "it be pour", "we can not"]
    assert prepared(*texts, lemmas=True, tagger=tagger) == expected


def test_lemmas_know_tasting_words():
    assert prepared("hoppier IPAs, the brewer's", lemmas=True) == ["hoppy ipa , the brewer"]


def test_stems_follow_the_language():
    assert prepared("lingering flavours", stems="english") == ["linger flavour"]
    assert prepared("würzigen Bieren", stems="german") == ["wurzig bier"]
    with pytest.raises(at.OptionError, match="german"):
        TextOptions(stems="klingon")


@both_taggers
def test_a_tag_filter_and_its_opposite(tagger):
    text = "The dark beer has a very sweet smell"
    assert prepared(text, tags=("ADJ", "ADV"), tagger=tagger) == ["dark very sweet"]
    assert prepared(text, without_tags=("ADJ", "NOUN"), tagger=tagger) == ["the has a very"]


def test_the_default_tagger_knows_tasting_words_and_reads_neighbours():
    features = rows("hoppy tannic mouthfeel", "a pour", "we taste it", "taste", "i like to sip")
    tags = [TAGS[code] for code in features.derived_corpus(TAGGERS["lexicon"]).joined().tags]
    assert " ".join(tags) == "ADJ ADJ NOUN DET NOUN PRON VERB PRON NOUN PRON VERB PART VERB"


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(
        st.lists(
            st.sampled_from(
                ["a", "we", "don't", "to", "pour", "taste", "4/5", "on", ".", "8", "stars"]
            )
        )
    )
)
def test_a_row_is_prepared_the_same_alone_as_among_others(word_lists):
    texts = [" ".join(words) for words in word_lists] or [""]
    options = {"lemmas": True, "without_tags": ("NOUN", "PART"), "mask_scores": True}
    assert prepared(*texts, **options) == [prepared(text, **options)[0] for text in texts]


@needs_spacy
def test_spacy_runs_once_for_every_split_and_option(monkeypatch):
    runs, load = [], spacy_tags.load_spacy
    monkeypatch.setattr(spacy_tags, "load_spacy", lambda: runs.append(1) or load())
    features = rows("Good beer", "Bad wine")
    for tag, chosen in ("ADJ", [True, False]), ("NOUN", [False, True]):
        prepared_corpus(features.take(np.array(chosen)), WordOptions(tags=(tag,), tagger="spacy"))
    assert runs == [1]


def test_a_missing_spacy_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(at.OptionError, match="spacy download"):
        spacy_tags.load_spacy.__wrapped__()


def days(*numbers):
    return [number and datetime(2020, 1, number) for number in numbers]


def test_experience_counts_strictly_earlier_training_reviews():
    training = rows(*"xxxxx", user=["a", "b", "a", "a", "a"], time=days(5, 1, 2, 5, 9))
    experience = Experience.of(training)
    assert experience.before(training).tolist() == [1, 0, 0, 1, 3]
    later = rows(*"xxxxx", user=["a", "a", "a", "new", None], time=days(6, 6, None, 20, 20))
    assert experience.before(later).tolist() == [3, 3, 4, 0, 0]


def test_experience_needs_users_and_times():
    with pytest.raises(at.InputError, match="time="):
        TextVectorizer.fit(rows("x", user=["a"]), TextOptions(experience=True))


def test_length_counts_written_words_and_stops_at_what_training_saw():
    options = TextOptions(length=True, stop_words=True, min_reviews=1)
    encoder, matrix = TextVectorizer.fit(rows("the beer, yes!", "", "a b c d"), options)
    assert encoder.names()[-1] == "(length)"
    assert matrix.to_scipy().toarray()[:, -1] == pytest.approx(
        np.array([3, 0, 4]) / (25 / 3) ** 0.5
    )
    long = encoder.transform(rows("word " * 1000)).to_scipy()
    assert long[0, -1] == matrix.to_scipy()[2, -1]


@pytest.mark.parametrize(
    "options",
    [
        {"stop_words": True, "stems": "english"},
        {"lemmas": True, "mask_scores": True, "length": True, "experience": True},
        {"tags": ("ADJ", "PART"), "ngrams": (1, 3)},
        pytest.param({"lemmas": True, "tagger": "spacy"}, marks=needs_spacy),
    ],
)
def test_explanations_add_up_on_the_written_tokens(options):
    reviews = at.generate(120, words=15)
    features = Dataset.of(reviews.table, reviews.schema)
    fit = Ridge(alpha=1, **options).fit(features, reviews.table["rating"].to_numpy())
    written = rows("I don't like it: 4/5. " + reviews.table["text"][0])
    for row in written, features.take(np.arange(120) == 7), rows("the"):
        explained = fit.explain(row)
        assert len(explained.tokens) == row.corpus.lengths[0]
        assert explained.total == pytest.approx(fit.predict(row)[0], abs=1e-5)


def test_each_token_is_credited_with_its_own_lemma():
    training = rows("not good", "good", "not good", "good")
    options = {"lemmas": True, "stop_words": True, "ngrams": (1, 1), "weighting": "counts"}
    fit = Ridge(alpha=1e-3, **options).fit(training, np.array([1.0, 5, 1, 5]))
    assert fit.explain(rows("the beer isn't good")).tokens == pytest.approx([0, 0, -4, 0], abs=0.02)


def test_the_lexicon_is_the_one_that_saved_models_were_tagged_with():
    entries = repr(sorted(_lexicon().items())).encode()
    assert hashlib.sha256(entries).hexdigest().startswith("9b1e5e20f03e5092")
