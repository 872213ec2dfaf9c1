import hashlib
import itertools
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import aftertaste as at
from aftertaste.cli import shared
from aftertaste.cli.explain import show_explanation
from aftertaste.cli.recommend import show_list
from aftertaste.cli.terminal import say, show, show_heading, show_paragraph
from aftertaste.errors import OutputError

if TYPE_CHECKING:
    from aftertaste.analysis import Insights

_FILES = "reviews.csv", "beer.model", "report.html", "insights.html"
_CHECKSUMS = ".demo-checksums"
_LISTED = "item", "item_name", "style", "prediction", "reason"
_WISH = "coffee, not too sweet"
_MIXED = "Beautiful head and a wonderful aroma, but the body is thin and watery."


def demo(
    folder: Annotated[Path, Option(help="Where the files go.")] = Path("aftertaste-demo"),
    rows: Annotated[int, Option(min=200, max=1_000_000, help="Reviews to generate.")] = 5000,
    seed: shared.Seed = 0,
) -> None:
    """Do the whole job on generated reviews."""
    folder = _claim(folder)
    reviews_path, model_path, report_path, insights_path = (folder / name for name in _FILES)
    say(f"Generating {rows:,} synthetic beer reviews in {reviews_path}, and learning from them.")
    try:
        at.write_table(at.generate(rows, seed=seed, themes=True), reviews_path)
        reviews = at.read(reviews_path)
        found = at.insights(reviews, seed=seed)
        at.report(found, insights_path)
        model = at.train(reviews, seed=seed)
        model.save(model_path)
        at.report(model, report_path, reviews=reviews, insights=found)
    finally:
        (folder / _CHECKSUMS).write_text("\n".join(_checksums(folder)))
    user = reviews.table["user"].mode().sort()[0]
    _tour(found, model, user)
    show_heading(f"Open {insights_path} and {report_path} in a browser. Then try:")
    model_name = shlex.quote(str(model_path))
    show("  aftertaste insights YOUR-REVIEWS.csv -o my-insights.html")
    show(f'  aftertaste recommend {model_name} --find "citrus, not too bitter"')
    show(f"  aftertaste serve {model_name}")
    show(f'  aftertaste explain {model_name} --text "Crisp, but a little bland."')
    show("  aftertaste train YOUR-REVIEWS.csv -o my.model --report my-report.html")


def _tour(found: "Insights", model: "at.Model", user: str) -> None:
    from aftertaste.cli.findings import show_themes
    from aftertaste.reports.sections.accuracy import describe_accuracy
    from aftertaste.reports.sections.changes import describe_comparison

    assert model.evaluation is not None
    _heading("1. What do people complain of? (The themes and the change were planted.)")
    for comparison in found.comparisons:
        show_paragraph(describe_comparison(comparison))
    show_themes(found, top=2)
    _heading(f"2. What should the reviewer {user} try next?")
    show_list(model.recommend(user, 3).select(_LISTED))
    show_heading(f'And for "{_WISH}"')
    show_list(model.recommend(user, 3, find=_WISH).select(_LISTED))
    _heading("3. What would a review rate, and why?")
    show_explanation(model.explain(_MIXED), model.evaluation.level)
    _heading("4. How good is the model? (Synthetic reviews are easier than real ones.)")
    show_paragraph(describe_accuracy(model.evaluation))


def _heading(text: str) -> None:
    show_heading(f"{text}\n")


def _claim(wanted: Path) -> Path:
    """The folder asked for or, if that would replace a file that is not the demo's, a new one."""
    others = (
        Path(f"{wanted.resolve() if wanted.name in ('', '..') else wanted}-{n}")
        for n in itertools.count(2)
    )
    try:
        folder = next(filter(_is_free, itertools.chain([wanted], others)))
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"Cannot write in {wanted}: {error.strerror}. Use --folder.") from error
    if folder != wanted:
        say(f"{wanted} holds files that the demo did not make, so it will use {folder}.")
    return folder


def _is_free(folder: Path) -> bool:
    paths = [folder / name for name in (*_FILES, _CHECKSUMS)]
    if folder.is_file() or any(path.is_symlink() or path.is_dir() for path in paths):
        return False
    recorded = paths[-1].read_text(errors="replace").split() if paths[-1].exists() else []
    return set(_checksums(folder)) <= set(recorded)


def _checksums(folder: Path) -> list[str]:
    present = [folder / name for name in _FILES if (folder / name).exists()]
    return [hashlib.sha256(path.read_bytes()).hexdigest() for path in present]
