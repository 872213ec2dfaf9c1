import hashlib
import itertools
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import aftertaste as at
from aftertaste.cli import shared
from aftertaste.cli.explain import show_explanation
from aftertaste.cli.leaderboard import show_evaluation
from aftertaste.cli.predict import describe_answer
from aftertaste.cli.terminal import say, show, show_heading, show_table
from aftertaste.errors import OutputError

if TYPE_CHECKING:
    from aftertaste.analysis import Insights

_FILES = "reviews.csv", "beer.model", "report.html", "insights.html"
_CHECKSUMS = ".demo-checksums"
_TEXTS = (
    "Wonderful aroma of pine and grapefruit, with a silky body. Superb.",
    "Thin and watery, with a stale, metallic finish.",
)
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
    _heading(f"Open {insights_path} and {report_path} in a browser. Then try:")
    reviews_name, model_name = shlex.quote(str(reviews_path)), shlex.quote(str(model_path))
    show(f"  aftertaste serve {model_name}")
    show(f'  aftertaste explain {model_name} --text "Crisp, but a little bland."')
    show(f"  aftertaste insights {reviews_name} --by maker")
    show("  aftertaste train YOUR-REVIEWS.csv -o my.model --report my-report.html")


def _tour(found: "Insights", model: "at.Model", user: str) -> None:
    from aftertaste.cli.findings import show_comparisons, show_themes

    assert model.evaluation is not None
    _heading("1. What do the reviews say? (The themes and the change were planted.)\n")
    show_comparisons(found.comparisons, top=3)
    show_themes(found, top=3)
    _heading("2. How good is the model? (Synthetic reviews are easier than real ones.)")
    show_evaluation(model.evaluation)
    _heading("3. Ratings predicted from text alone")
    for answer in model.predict(list(_TEXTS)).iter_rows(named=True):
        show(f'"{answer["text"]}"\n  {describe_answer(answer, model.evaluation.level)}')
    _heading("4. Why it predicts what it does")
    show_explanation(model.explain(_MIXED), model.evaluation.level)
    _heading(f"5. What {user} should try next")
    chosen = model.recommend(user=user, n=5).select("item_name", "style", "prediction", "reason")
    rows = [(name, style, f"{rating:.2f}", why) for name, style, rating, why in chosen.iter_rows()]
    show_table(["Beer", "Style", "Predicted", "Why"], rows)


def _heading(text: str) -> None:
    show_heading(f"\n{text}")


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
