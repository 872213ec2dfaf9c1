"""A message names an option as its reader would type it."""

import ast
import inspect
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
import typer

import aftertaste as at
from aftertaste._core.caller import flag, naming_flags, option, with_callers_names
from aftertaste.cli import build_app

SOURCE = Path(at.__file__).parent
COMMAND_LINE = re.compile(r"(?<![-\w])--[a-z]|`aftertaste [a-z]|^--$")
# The first has flags of its own, and the others of gunicorn, or dashes that are no flag.
EXEMPT = {"_core/caller.py", "_core/forks.py", "io/clean/values.py", "reports/charts.py"}


def nodes_outside_cli():
    for path in SOURCE.rglob("*.py"):
        name = path.relative_to(SOURCE).as_posix()
        if not name.startswith("cli/") and name not in EXEMPT:
            yield name, list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))


def test_no_message_outside_the_command_spells_a_flag_itself():
    found = []
    for name, nodes in nodes_outside_cli():
        docstrings = [node.value for node in nodes if isinstance(node, ast.Expr)]
        chosen = [n.value for n in nodes if isinstance(n, ast.keyword) and n.arg == "command_line"]
        found += [
            f"{name}:{node.lineno}"
            for node in {*nodes} - {*docstrings, *chosen}
            if isinstance(node, ast.Constant) and COMMAND_LINE.search(str(node.value))
        ]
    assert found == []


def test_every_option_in_a_message_is_a_keyword_and_a_flag():
    named = {
        node.args[0].value
        for _, nodes in nodes_outside_cli()
        for node in nodes
        if isinstance(node, ast.Call)
        and ast.unparse(node.func) == "option"
        and isinstance(node.args[0], ast.Constant)
    }
    public = [*(getattr(at, name) for name in at.__all__), *vars(at.Model).values()]
    keywords = {k for f in public if inspect.isfunction(f) for k in inspect.signature(f).parameters}
    commands = typer.main.get_command(build_app()).commands.values()
    flags = {each for command in commands for given in command.params for each in given.opts}
    assert len(named) > 30
    assert named <= {*keywords, *at.ReadOptions.__annotations__}
    assert {flag(name) for name in named} <= flags


@pytest.mark.parametrize(
    ("given", "typed", "python"),
    [
        (("if_exists",), "--if-exists", "`if_exists=`"),
        (("rating", "x"), "--rating x", 'rating="x"'),
        (("holdout", 0), "--holdout 0", "holdout=0"),
        (("scale", (1, 5)), "--scale 1 5", "scale=(1, 5)"),
        (("features", ["abv"]), "--feature abv", 'features=["abv"]'),
        (("settings", {"rank": 3}), "--set rank=3", 'settings={"rank": 3}'),
    ],
)
def test_spellings(given, typed, python):
    with naming_flags():
        assert option(*given) == typed
    assert option(*given) == python


def test_other_threads_and_processes_follow_the_caller():
    with naming_flags(), ThreadPoolExecutor(1) as pool:
        assert pool.submit(option, "text").result() == "--text"
        sent = pickle.dumps(with_callers_names(partial(option, "text")))
    assert pickle.loads(sent)() == "--text"
    assert option("text") == "`text=`"


def test_one_mistake_from_the_command_and_from_python(command):
    Path("a.csv").write_text("rating,text\n4,Good\n2,Thin\n")
    assert "'--abv', which --feature names" in command("inspect", "a.csv", "--feature=--abv").err
    with pytest.raises(at.InputError, match="'--abv', which `features=` names"):
        at.read("a.csv", features=["--abv"])
    for keyword, value in [("by", "shop"), ("where", {"shop": "x"})]:
        with pytest.raises(at.InputError, match=f"'shop', which `{keyword}=` names"):
            at.insights("a.csv", **{keyword: value})
