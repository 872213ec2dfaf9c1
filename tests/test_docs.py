"""Every Python and console example in the docs runs, and every link leads somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import aftertaste as at
from aftertaste.cli import COMMANDS
from aftertaste.learners.registry import LEARNERS

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    reviews = at.generate(2000, words=25)
    at.write_table(reviews, folder / "reviews.csv")
    at.train(reviews, holdout=0).save(folder / "beer.model")
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, examples, command, tmp_path):
    shutil.copytree(examples, tmp_path, dirs_exist_ok=True)
    text, names = page.read_text(encoding="utf-8"), {}
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for language, block in re.findall(r"^```(python|console)\n(.*?)^```", text, re.M | re.S):
        if language == "python":
            exec(compile(block, str(page), "exec"), names)
        for line in re.findall(r"^\$ aftertaste (.*)", block.replace("\\\n", " "), re.M):
            result = command(*shlex.split(line, comments=True))
            assert result.code == 0, f"{line}\n{result.err}"


def test_the_reference_names_everything_public():
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    methods = [name for name, member in vars(at.Model).items() if member and name[0] != "_"]
    for name in [*at.__all__, *methods, *COMMANDS, *LEARNERS]:
        assert re.search(rf"`[^`]*\b{re.escape(name)}\b", reference), name
