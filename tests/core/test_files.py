import signal
import stat
import subprocess
import sys

import pytest

import aftertaste as at
from aftertaste._core.files import replacing

STOPPED_WHILE_WRITING = """
import signal, sys
from aftertaste._core.files import replacing
with replacing(sys.argv[1]) as scratch:
    scratch.write_text("half")
    signal.raise_signal(int(sys.argv[2]))
"""


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_private_file_is_never_open_to_others(tmp_path):
    (target := tmp_path / "private.csv").touch(0o640)
    with replacing(target) as scratch:
        scratch.write_text("new")
        assert mode(scratch) == 0o600
    assert (mode(target), target.read_text()) == (0o640, "new")


def test_a_new_file_gets_the_usual_mode(tmp_path):
    (usual := tmp_path / "usual").touch()
    with replacing(tmp_path / "new") as scratch:
        scratch.write_text("new")
    assert mode(tmp_path / "new") == mode(usual)
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_write_leaves_only_the_earlier_file(tmp_path, stop):
    (target := tmp_path / "out.csv").write_text("earlier")
    done = subprocess.run([sys.executable, "-c", STOPPED_WHILE_WRITING, target, str(int(stop))])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
    assert done.returncode == 128 + stop


@pytest.mark.parametrize("name", ["convert", "train"])
def test_the_file_on_standard_input_is_not_overwritten(command, tmp_path, monkeypatch, name):
    at.write_table(at.generate(100), path := tmp_path / "in.csv")
    before = path.read_bytes()
    with path.open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        result = command(name, "-", "-o", path)
    assert "also an input" in result.err
    assert path.read_bytes() == before
