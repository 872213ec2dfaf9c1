import pytest
from fastapi.testclient import TestClient

import aftertaste as at
from aftertaste.server import create_app


@pytest.fixture(scope="session")
def served_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "beer.model"
    at.train(at.generate(600, words=25), holdout=0).save(path)
    return path


@pytest.fixture(scope="session")
def served_model(served_file):
    return at.load(served_file)


@pytest.fixture(scope="session")
def client(served_file):
    with TestClient(create_app(served_file), "http://localhost") as started:
        yield started
