import os

# Set before NumPy loads: BLAS threads that spin beside ours double the time of the suite.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

import sys
from types import SimpleNamespace

import pytest

import aftertaste as at
from aftertaste.cli import main


@pytest.fixture(scope="session")
def beers():
    """Synthetic reviews to learn from, and others of the same users and beers to test on."""
    table = at.generate(7000, seed=1, words=30).table
    return SimpleNamespace(train=table[:5000], test=table[5000:])


@pytest.fixture(scope="session")
def blend(beers):
    return at.train(beers.train)


@pytest.fixture(scope="session")
def ridge(beers):
    return at.train(beers.train, "ridge")


@pytest.fixture
def command(monkeypatch, capfd, tmp_path):
    """Runs `aftertaste ...` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["aftertaste", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capfd.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err)

    return run
