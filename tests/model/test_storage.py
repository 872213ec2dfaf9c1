import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import aftertaste as at
from aftertaste._core.serialization import State
from aftertaste.model import storage

KEPT = Path(__file__).parent / "released"


@pytest.fixture
def saved(ridge, tmp_path):
    ridge.save(tmp_path / "ridge.model")
    return tmp_path / "ridge.model"


@pytest.mark.parametrize("path", sorted(KEPT.glob("*.model")), ids=lambda path: path.stem)
def test_models_of_every_released_format_still_predict_the_same(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    model = at.load(path)
    answers = model.predict(expected["rows"]).select("prediction", "low", "high")
    np.testing.assert_allclose(answers, expected["answers"], atol=1e-4)
    if "parts" in expected:
        why = model.explain(expected["rows"][-1])
        assert why.parts == pytest.approx(expected["parts"], abs=1e-4)
        assert [why.base, *(a.prediction for a in why.aspects)] == pytest.approx(expected["scores"])
    if "recommended" in expected:
        assert model.recommend("u1", 5)["item"].to_list() == expected["recommended"]


def test_any_damage_is_noticed(saved):
    whole, random = saved.read_bytes(), np.random.default_rng(0)
    damaged = [b"", b"not a model", whole[:100], whole[:-1], whole + b"x"]
    for place in [*random.integers(len(whole), size=40), *random.integers(300, size=40)]:
        damaged.append(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
    for data in damaged:
        saved.write_bytes(data)
        with pytest.raises(at.ModelFileError):
            at.load(saved)


def test_a_newer_format_asks_for_an_upgrade(ridge, saved, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(storage, "FORMAT", storage.FORMAT + 1)
        ridge.save(saved)
    with pytest.raises(at.ModelFileError, match="Upgrade"):
        at.load(saved)


@pytest.mark.parametrize(
    ("tamper", "cause"),
    [(lambda a: a[:-1], "a weight for each column"), (lambda a: a.astype("u1"), "wrong kind")],
)
def test_arrays_that_do_not_fit_are_refused_even_with_a_right_checksum(saved, tamper, cause):
    tensors, _ = storage.read_tensors(saved)
    weights = min((name for name in tensors if tensors[name].dtype == np.float32), key=int)
    tensors[weights] = tamper(tensors[weights])
    storage.write_tensors(tensors, saved)
    with pytest.raises(at.ModelFileError, match=cause):
        at.load(saved)


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_model_and_no_litter(blend, saved, failure, monkeypatch):
    def fail(descriptor):
        raise failure

    before = saved.read_bytes()
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises((at.OutputError, KeyboardInterrupt)):
        blend.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_save_leaves_the_old_file(saved):
    before = saved.read_bytes()
    script = (
        "import os, sys; from aftertaste._core.files import replacing\n"
        "with replacing(sys.argv[1]) as new: new.write_text('half'); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, saved]).returncode == -signal.SIGKILL
    assert saved.read_bytes() == before


def retold(path, old, new):
    """Edit the stored tree, and keep the checksum right."""
    tensors, _ = storage.read_tensors(path)
    tensors["state"] = np.frombuffer(tensors["state"].tobytes().replace(old, new), np.uint8)
    storage.write_tensors(tensors, path)


@pytest.mark.parametrize(
    ("old", "new"),
    [(b'"linear_text"', b'"quantum_text"'), (b'"intercept":', b'"tilt":1,"intercept":')],
)
def test_a_class_or_field_of_a_newer_release_asks_for_an_upgrade(saved, old, new):
    retold(saved, old, new)
    with pytest.raises(at.ModelFileError, match=r"newer release.*(quantum_text|tilt)"):
        at.load(saved)


def test_a_file_holds_no_class_name(blend, tmp_path):
    blend.save(tmp_path / "blend.model")
    tree = storage.read_tensors(tmp_path / "blend.model")[0]["state"].tobytes().decode()
    assert not [kind for kind in State.by_tag.values() if f'"state","{kind.__name__}"' in tree]


def test_a_fresh_process_can_find_every_tag(saved):
    source = "".join(path.read_text("utf-8") for path in Path(at.__file__).parent.rglob("*.py"))
    script = (
        "import sys, aftertaste; aftertaste.load(sys.argv[1])\n"
        "from aftertaste.learners.registry import *; from aftertaste.model.storage import State\n"
        "list(map(learner_class, LEARNERS)); print(*State.by_tag)"
    )
    found = subprocess.check_output([sys.executable, "-c", script, saved], text=True)
    assert set(found.split()) == set(re.findall(r'(?m)^class .*tag="(\w+)"', source))
