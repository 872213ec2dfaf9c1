"""Whole commands on generated reviews of the papers' size, within a budget, and on a cluster.

python -m benchmarks.scale FOLDER [machine] [budget] [cluster]

The files are made in FOLDER, which needs about 4 GB, and are reused. Linux only.
"""

import argparse
import json
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.harness import Command, aftertaste, measure, own_peak_megabytes

ROWS, USERS, ITEMS, WORDS = 2_900_000, 30_000, 110_000, 52
LONG_ROWS, LONG_WORDS = 530_000, 280
BUDGET = "1.5GB"


def batches(rows: int, words: int, seed: int = 0) -> Iterator:
    """Generated notes reuse their phrases far more than people do, which would flatter us.

    So two fifths of each text are drawn from a long tail. At the size of a real set, that gives
    about as many distinct words and pairs as it has.
    """
    import numpy as np
    import polars as pl

    import aftertaste as at
    from aftertaste.data.synthetic.notes import invented_names

    share, tail = (rows / ROWS) ** 0.7, words * 2 // 5
    sizes = {"users": round(USERS * share), "items": round(ITEMS * share)}
    table = at.generate(rows, seed=seed, words=words - tail, **sizes).labelled()
    random, names = np.random.default_rng(seed), invented_names(np.arange(2_000_000))
    for batch in table.iter_slices(50_000):
        ranks = (random.pareto(0.7, batch.height * tail) * 25).clip(max=1e12).astype(int)
        drawn = names.gather(ranks % len(names)).reshape((batch.height, tail))
        yield batch.with_columns(text=pl.col("text") + " " + drawn.arr.join(" "))


def write_table(path: Path, rows: int, words: int, seed: int = 0) -> None:
    import aftertaste as at

    at.write_table(batches(rows, words, seed), path)


def made(path: Path, write, *arguments: int) -> Path:
    """Made in another process, since a child's peak memory starts from its parent's."""
    if not path.exists():
        unfinished = path.with_name(f"unfinished-{path.name}")
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(write, unfinished, *arguments).result()
        unfinished.rename(path)
    return path


def write_texts(path: Path, rows: int, words: int, seed: int) -> None:
    import aftertaste as at

    at.write_table((batch.select("text", "rating") for batch in batches(rows, words, seed)), path)


def timed(label: str, *arguments: object) -> str:
    result = measure(Command(label, aftertaste(*arguments), repeats=1))
    print(f"{label:56}{result.seconds:8.1f} s{result.peak_megabytes:8.0f} MB", flush=True)
    return result.output


def trained(label: str, folder: Path, *arguments: object) -> None:
    """Time `train`, and show the held-out errors and the size of its model."""
    model = folder / "latest.model"
    result = json.loads(timed(label, "train", *arguments, "-o", model, "--json"))
    errors = ", ".join(
        f"{each['evidence']} {each['entries'][0]['scores']['mse']['value']:.4f}"
        for each in result["evaluation"]["comparisons"][:3]
    )
    print(f"  MSE: {errors}; file of {model.stat().st_size / 1e6:.0f} MB", flush=True)


def reviews(folder: Path, rows: int, seed: int = 0) -> Path:
    return made(folder / f"reviews-{rows}-{seed}.parquet", write_table, rows, WORDS, seed)


def machine(folder: Path) -> None:
    model, new = folder / "latest.model", reviews(folder, 1000, seed=1)
    for rows in 1000, 100_000, ROWS:
        file = reviews(folder, rows)
        trained(f"{rows:,} reviews: train", folder, file)
        commands = {
            "predict": ["predict", model, file, "-o", folder / "scored.parquet"],
            "explain --text": ["explain", model, "--text", "Lovely aroma, but thin."],
            "recommend --user": ["recommend", model, "--user", "u17"],
            "describe --user": ["describe", model, "--user", "u17"],
            "update, with 1,000": ["update", model, new, "-o", folder / "updated.model"],
            "inspect": ["inspect", file],
            "convert": ["convert", file, "-o", folder / "clean.parquet"],
            "train --model ridge": ["train", file, "-o", model, "--model", "ridge"],
            "insights": ["insights", file],
            "study": ["study", file],
        }
        for label, arguments in commands.items():
            timed(f"{rows:,} reviews: {label}", *arguments)


def budget(folder: Path) -> None:
    """`machine` has the large file's runs with no budget."""
    within, long = (
        ("--memory", BUDGET),
        made(folder / "long.csv", write_table, LONG_ROWS, LONG_WORDS),
    )
    trained(f"{ROWS:,} reviews: train within {BUDGET}", folder, reviews(folder, ROWS), *within)
    timed(f"{ROWS:,} reviews: insights within {BUDGET}", "insights", reviews(folder, ROWS), *within)
    for name in "blend", "ridge":
        trained(f"long reviews: {name}", folder, long, "--model", name)
        trained(f"long reviews: {name} within {BUDGET}", folder, long, "--model", name, *within)


def loopback_bytes() -> int:
    import psutil

    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def cluster(folder: Path) -> None:
    def texts(rows: int, words: int) -> list[Path]:
        paths = [folder / f"texts-{rows}-{words}-{seed}.parquet" for seed in range(2)]
        return [made(path, write_texts, rows // 2, words, n) for n, path in enumerate(paths)]

    for rows, words in (500_000, WORDS), (200_000, LONG_WORDS):
        trained(f"{rows:,} texts of {words} words: one machine", folder, *texts(rows, words))
        for workers in 1, 2:
            on_workers(workers, folder, texts(rows, words), warm_up=texts(20_000, 10))


def on_workers(count: int, folder: Path, files: list[Path], warm_up: list[Path]) -> None:
    """The workers have loaded the libraries already, as those of a running cluster have."""
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=count, **options) as local, Client(local) as client:
        there = "--cluster", local.scheduler_address
        measure(Command("", aftertaste("train", *warm_up, *there, "-o", folder / "warm.model"), 1))
        before = loopback_bytes()
        trained(f"  workers: {count}", folder, *files, *there)
        peaks, moved = sum(client.run(own_peak_megabytes).values()), loopback_bytes() - before
        print(f"  workers' peaks {peaks:.0f} MB; moved {moved / 1e6:.0f} MB", flush=True)


def main() -> None:
    runs = {run.__name__: run for run in (machine, budget, cluster)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("runs", nargs="*", default=list(runs), help=", ".join(runs))
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.runs:
        runs[name](arguments.folder)


if __name__ == "__main__":
    main()
