import numpy as np
import pytest

import aftertaste as at
from aftertaste.text import tokens
from aftertaste.text.shuffling import shuffle


def rows_of(corpus):
    joined = corpus.joined()
    return [each.tolist() for each in np.split(joined.ids, joined.offsets[1:-1])]


@pytest.mark.parametrize("shard_bytes", [1 << 21, 20_000, 3000])
def test_every_row_is_kept_and_each_shard_spans_the_file(shard_bytes, monkeypatch):
    monkeypatch.setattr(tokens, "SHARD_BYTES", shard_bytes)
    corpus = tokens.tokenize(at.generate(2000, words=10).table["text"])
    (shuffled, origins), before = shuffle(corpus, seed=0), rows_of(corpus)
    assert sorted(origins) == list(range(2000))
    assert rows_of(shuffled) == [before[at] for at in origins]
    assert all(np.ptp(own) > 1000 for own in np.split(origins, shuffled.bounds[1:-1]))
