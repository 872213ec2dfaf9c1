"""What docs/architecture.md promises of the source."""

import ast
import graphlib
from collections import Counter
from pathlib import Path

import aftertaste

PACKAGE = Path(aftertaste.__file__).parent
TREES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): (
        ast.parse(path.read_text(encoding="utf-8"))
    )
    for path in PACKAGE.rglob("*.py")
}


def imports(tree):
    """Those inside functions, and for type checkers only, count too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in TREES else node.module for name in names)


def test_imports_form_no_circle():
    graph = {name: set(imports(tree)) & TREES.keys() for name, tree in TREES.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(TREES)


def test_thread_pools_and_dask_stay_in_one_package():
    confined = {"concurrent", "dask", "distributed"}
    users = [n for n, tree in TREES.items() if confined & {m.split(".")[0] for m in imports(tree)}]
    assert {name.split(".")[1] for name in users} == {"parallel"}


def test_no_two_public_classes_share_a_name():
    nodes = (node for tree in TREES.values() for node in tree.body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []
