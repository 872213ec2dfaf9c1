"""Make the table of English words that `aftertaste.text.word_vectors` reads.

    pip install torch transformers spacy vaderSentiment==3.3.2
    python scripts/make_word_table.py PATH_TO_en_core_web_lg-3.8.0

It downloads three models from Hugging Face and takes about ten minutes on one core. It reads no
reviews. `src/aftertaste/text/lexicon/LICENSE` credits the sources.
"""

import re
import sys
from collections import Counter
from importlib.resources import files
from pathlib import Path

import numpy as np
import spacy
import torch
from sklearn.linear_model import Ridge
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from aftertaste.text.stop_words import STOP_WORDS
from aftertaste.text.tags import TAGS, read_word

TARGET = Path(__file__).resolve().parents[1] / "src/aftertaste/text/lexicon/word_table.npz"
ENCODERS = ["sentence-transformers/all-mpnet-base-v2", "sentence-transformers/all-MiniLM-L6-v2"]
CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
WORDS, COMMON, DIMENSIONS = 56_000, 20_000, 128


def choose_words(vocab):
    """Words, commonest first, with their Zipf frequencies and spaCy's vectors.

    The vectors' keys are in order of frequency, which Zipf's law turns into counts. Past the common
    words, names are left out, and so are plurals, which are looked up by their singular.
    """
    counts, lower, keys = Counter(), Counter(), {}
    for rank, key in enumerate(vocab.vectors.key2row):
        form = vocab.strings[key]
        if re.fullmatch("[A-Za-z]{2,}", form):
            counts[form.lower()] += 1 / (rank + 5)
            lower[form.lower()] += form.islower() / (rank + 5)
            keys.setdefault(form.lower(), key)
    chosen = {}
    for word, count in counts.most_common():
        is_plural = word.endswith("s") and word[:-1] in chosen
        if len(chosen) < COMMON or (lower[word] > 0.4 * count and not is_plural):
            chosen[word] = 8.8 + 1.27 * np.log10(count)
    words = list(chosen)[:WORDS]
    vectors = np.array([vocab.vectors[keys[word]] for word in words])
    return words, np.array([chosen[word] for word in words]), vectors


def run_model(kind, name, texts, read):
    """`read` of the model's output for each text. Batches are of one length, so none is padded."""
    model = kind.from_pretrained(name, dtype=torch.bfloat16).eval()
    ids = AutoTokenizer.from_pretrained(name)(texts)["input_ids"]
    lengths, results = np.array([len(text) for text in ids]), {}
    with torch.inference_mode():
        for length in np.unique(lengths):
            same = np.flatnonzero(lengths == length)
            for batch in np.array_split(same, len(same) // 256 + 1):
                output = read(model(torch.tensor([ids[i] for i in batch])))
                results.update(zip(batch, output.float().numpy(), strict=True))
    return np.array([results[i] for i in range(len(texts))])


def encode(name, words):
    return run_model(AutoModel, name, words, lambda out: out.last_hidden_state.float().mean(1))


def log_odds_of_praise(texts):
    kind = AutoModelForSequenceClassification
    return run_model(kind, CLASSIFIER, texts, lambda out: out.logits[:, 1] - out.logits[:, 0])


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def principal_components(parts, count):
    """The models' vectors side by side, reduced and partly whitened.

    The axes come from the common words, so that rare spellings do not decide them.
    """
    joined = np.hstack([unit(part) for part in parts])
    joined -= joined[:COMMON].mean(axis=0)
    variances, axes = np.linalg.eigh(joined[:COMMON].T @ joined[:COMMON])
    return unit(joined @ axes[:, -count:] / variances[-count:] ** 0.15)


def valences(words, vectors, log_odds):
    """VADER's ratings, the classifier's verdicts, and what the vectors predict of the two.

    VADER lacks words such as "bland" and "flimsy". The classifier knows them, but has a view of
    every word, so that weak values are set to zero.
    """
    lines = files("vaderSentiment").joinpath("vader_lexicon.txt").read_text("utf-8").splitlines()
    rated = {line.split("\t")[0]: float(line.split("\t")[1]) for line in lines}
    direct = 0.2 * np.array([rated.get(word, 0) for word in words])
    verdicts = log_odds - np.median(log_odds)
    # It praises many neutral words and blames few, so its blame counts for more.
    direct[:COMMON] += verdicts * np.where(
        verdicts > 0, 0.25 / verdicts.max(), -0.9 / verdicts.min()
    )
    predicted = Ridge().fit(vectors[:COMMON], direct[:COMMON]).predict(vectors)
    predicted[COMMON:] *= 1.5
    total = direct + predicted
    tags = np.array([TAGS[read_word(word)[0]] for word in words])
    scales = np.select([tags == "ADJ", np.isin(tags, ["VERB", "ADV"])], [1, 0.7], 0.6)
    scales[[word in STOP_WORDS for word in words]] = 0
    return np.sign(total) * np.maximum(np.abs(total) - 0.35, 0) * scales


def save(words, frequencies, parts, log_odds):
    scaled = principal_components(parts, DIMENSIONS) * DIMENSIONS**0.5
    levels = np.clip(np.floor(scaled / 0.4) + 8, 0, 15).astype(np.uint8)
    valence = valences(words, principal_components(parts, 400), log_odds)
    # Compressed, it would be a fifth smaller and take several times as long to open.
    np.savez(
        TARGET,
        words=np.frombuffer(" ".join(words).encode(), np.uint8),
        vectors=levels[:, : DIMENSIONS // 2] << 4 | levels[:, DIMENSIONS // 2 :],
        frequencies=np.round(frequencies * 25).astype(np.uint8),
        valences=np.round(valence * 40).astype(np.int8),
    )


def main():
    words, frequencies, static = choose_words(spacy.load(sys.argv[1]).vocab)
    # Alone, any word gets a sure verdict. After a lukewarm opening, only a strong one does.
    openings = ["fine , ", "so-so , "]
    log_odds = [log_odds_of_praise([start + word for word in words[:COMMON]]) for start in openings]
    parts = [*(encode(name, words) for name in ENCODERS), static]
    save(words, frequencies, parts, np.mean(log_odds, axis=0))


if __name__ == "__main__":
    main()
