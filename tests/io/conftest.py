import textwrap

import pytest

from aftertaste.io import read, streams


@pytest.fixture
def file_of(tmp_path):
    def write(content, name="reviews.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).removeprefix("\n").encode()
        path.write_bytes(content)
        return path

    return write


@pytest.fixture
def read_text(file_of):
    return lambda content, **options: read(file_of(content), **options)


@pytest.fixture
def small_blocks(monkeypatch):
    """Put block edges all through a small file."""
    monkeypatch.setattr(streams, "FIRST_BLOCK_SIZE", 700)
    monkeypatch.setattr(streams, "BLOCK_SIZE", 300)
