import io
import tempfile

import numpy as np
import pytest

import aftertaste as at
from aftertaste.evaluation.holdout import RatedRows
from aftertaste.parallel import spill
from aftertaste.parallel.memory import memory_budget, return_freed_memory, use_budget
from aftertaste.text import tokens


@pytest.fixture
def reviews(beers, tmp_path, monkeypatch):
    monkeypatch.setattr(tokens, "SHARD_BYTES", 50_000)
    beers.train.write_csv(tmp_path / "reviews.csv")
    return tmp_path / "reviews.csv"


@pytest.mark.parametrize("name", ["ridge", "bayes", "blend"])
def test_shards_on_disk_give_the_same_model_and_leave_nothing(name, reviews, beers, monkeypatch):
    scratch, opened = reviews.parent / "scratch", []
    scratch.mkdir()

    def recorded(**options):
        opened.append(tempfile.TemporaryFile(dir=scratch, **options))  # noqa: SIM115
        return opened[-1]

    monkeypatch.setattr(spill, "TemporaryFile", recorded)
    on_disk, in_memory = at.train(reviews, name, memory="1MB"), at.train(reviews, name)
    for rows in beers.test.select("text"), beers.test.select("user", "item"):
        assert on_disk.predict(rows).equals(in_memory.predict(rows))
    assert len(opened) > 3
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "memory", "said"),
    [("blend", "100MB", "needs about"), ("svm", "1TB", "does not keep"), ("blend", "1TB", None)],
)
def test_a_budget_that_cannot_be_kept_is_told_before_fitting(
    name, memory, said, reviews, caplog, monkeypatch
):
    monkeypatch.setattr(RatedRows, "fit", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        at.train(reviews, name, memory=memory)
    warnings = [each.message for each in caplog.records if each.levelname == "WARNING"]
    assert [said in each for each in warnings] == [True] * bool(said)


def test_a_full_disk_is_a_clear_error(reviews, monkeypatch):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(spill, "TemporaryFile", lambda **options: Full())
    with pytest.raises(at.OutputError, match=r"No space left.*TMPDIR"):
        at.train(reviews, "ridge", memory="1MB")


def test_an_array_is_paged_only_when_memory_is_short():
    array = np.arange(1 << 20, dtype=float).reshape(-1, 2)
    assert spill.paged(array) is array
    with use_budget("1MB"):
        copy = spill.paged(array)
        return_freed_memory()
    assert copy is not array
    np.testing.assert_array_equal(copy, array)


def test_pieces_come_back_from_disk_as_they_went():
    pieces = [("words", np.arange(n, dtype=np.uint32), np.ones((n, 2))) for n in (0, 1, 1000)]
    for piece, back in zip(pieces, spill.Spilling(1, pieces), strict=True):
        np.testing.assert_equal(back, piece)


@pytest.mark.parametrize(
    ("given", "size"), [("4GB", 4 << 30), ("1.5 gib", 3 << 29), (1 << 21, 1 << 21)]
)
def test_sizes(given, size):
    assert memory_budget(given) == size
