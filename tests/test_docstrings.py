"""The examples in docstrings run, and print what they show."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest

import aftertaste

PACKAGE = Path(aftertaste.__file__).parent
# Found by their text, since importing some of the other modules needs an optional extra.
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.fixture(scope="module")
def model():
    """The one that the docstring of `Model` makes."""
    return aftertaste.train(aftertaste.generate(300), holdout=0)


@pytest.mark.parametrize("name", MODULES_WITH_EXAMPLES)
def test_examples(name, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(
        importlib.import_module(name),
        extraglobs={"model": model},
        verbose=False,
        optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE,
    )
    assert attempted
    assert not failed, "The captured output shows each example that failed."


METHODS = [m for n, m in vars(aftertaste.Model).items() if inspect.isfunction(m) and n[0] != "_"]


@pytest.mark.parametrize(
    "public",
    [*(getattr(aftertaste, name) for name in aftertaste.__all__), *METHODS],
    ids=lambda public: public.__qualname__,
)
def test_everything_public_has_an_example_and_names_its_parameters(public):
    assert ">>> " in public.__doc__
    if inspect.isfunction(public):
        described = public.__doc__.partition("Parameters")[2]
        for name in inspect.signature(public).parameters.keys() - {"self"}:
            assert re.search(rf"\b{name}\b", described), name
