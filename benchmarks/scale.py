"""Whole commands on generated reviews of the papers' size, under a memory cap, and on a cluster.

python -m benchmarks.scale FOLDER [machine] [growth] [cap] [cluster]

The files are made in FOLDER, which needs about 12 GB, and are reused. Linux only.
"""

import argparse
import gzip
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.harness import Command, aftertaste, measure, own_peak_megabytes
from benchmarks.suites.reading import DUMP_KEYS

ROWS, USERS, ITEMS, WORDS = 2_900_000, 30_000, 110_000, 52
CAP = 1_150_000_000
LONG_ROWS, LONG_WORDS = 1_900_000, 280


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


def write_dump(path: Path, rows: int) -> None:
    import polars as pl

    with gzip.open(path, "wt", compresslevel=4) as file:
        for batch in batches(rows, WORDS):
            dump = batch.with_columns(pl.col("time").dt.epoch("s")).rename(DUMP_KEYS)
            file.writelines(f"{row!a}\n" for row in dump.iter_rows(named=True))


def write_table(path: Path, rows: int, words: int, seed: int = 0) -> None:
    import aftertaste as at

    at.write_table(batches(rows, words, seed), path)


def made(path: Path, write, *arguments: int) -> Path:
    """Made in another process, since a child's peak memory starts from its parent's."""
    if not path.exists():
        unfinished = path.with_name(f"unfinished-{path.name}")
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write, unfinished, *arguments).result()
        unfinished.rename(path)
    return path


def timed(label: str, argv: list[str]) -> None:
    result = measure(Command(label, argv, repeats=1))
    print(f"{label:48}{result.seconds:8.1f} s{result.peak_megabytes:8.0f} MB", flush=True)


def machine(folder: Path, rows: int = ROWS) -> None:
    dump, model = made(folder / f"dump-{rows}.json.gz", write_dump, rows), folder / f"{rows}.model"
    commands = {
        "inspect": ["inspect", dump],
        "convert": ["convert", dump, "-o", folder / "clean.parquet"],
        "train --model ridge": ["train", dump, "-o", model, "--model", "ridge"],
        "train --report": ["train", dump, "-o", model, "--report", folder / "report.html"],
        "predict": ["predict", model, dump, "-o", folder / "scored.parquet"],
        "recommend --user": ["recommend", model, "--user", "u17"],
        "evaluate --model ridge": ["evaluate", dump, "--model", "ridge"],
        "insights": ["insights", dump],
        "study": ["study", dump],
    }
    for label, arguments in commands.items():
        timed(f"{rows:,} reviews: {label}", aftertaste(*arguments))


def growth(folder: Path) -> None:
    machine(folder, ROWS // 10)


def capped(argv: list[str]) -> None:
    """Run `argv`, and kill it the moment that its resident memory passes the cap."""
    import psutil

    with psutil.Popen(argv, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            if process.memory_info().rss > CAP:
                process.kill()
                sys.exit("killed: over the cap")
            time.sleep(0.005)
    sys.exit(process.returncode)


def cap(folder: Path) -> None:
    table = made(folder / "long.csv", write_table, LONG_ROWS, LONG_WORDS)
    print(f"{table.stat().st_size / 1e9:.2f} GB of CSV, and a cap of {CAP / 1e9:g} GB")
    guard = [sys.executable, "-c", "import sys, benchmarks.scale as s; s.capped(sys.argv[1:])"]
    for name in "ridge", "bayes":
        models = [folder / f"{name}-{where}.model" for where in ("capped", "free")]
        train = aftertaste("train", table, "--model", name)
        timed(f"{name} under the cap", [*guard, *train, "-o", str(models[0]), "--memory", str(CAP)])
        timed(f"{name} in memory", [*train, "-o", str(models[1]), "--memory", "1TB"])
        print("the same file" if len({m.read_bytes() for m in models}) == 1 else "the files differ")
    timed(
        "convert under the cap",
        guard + aftertaste("convert", table, "-o", folder / "clean.parquet"),
    )
    scored = folder / "scored.parquet"
    timed("predict under the cap", guard + aftertaste("predict", models[0], table, "-o", scored))


def loopback_bytes() -> int:
    import psutil

    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def cluster(folder: Path) -> None:
    from distributed import Client, LocalCluster

    parts = [made(folder / f"part-{n}.parquet", write_table, 500_000, WORDS, n) for n in range(2)]
    model = folder / "cluster.model"
    commands = {
        "train --model bayes": ["train", *parts, "-o", model, "--model", "bayes"],
        "train --model ridge": ["train", *parts, "-o", model, "--model", "ridge"],
        "predict": ["predict", model, *parts, "-o", folder / "scored.parquet"],
    }
    for label, arguments in commands.items():
        timed(f"1,000,000 reviews, one machine: {label}", aftertaste(*arguments))
        options = {"host": "127.0.0.1", "dashboard_address": None}
        with (
            LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
            Client(local) as client,
        ):
            before = loopback_bytes()
            timed(
                f"  two workers: {label}",
                aftertaste(*arguments, "--cluster", local.scheduler_address),
            )
            peaks = sum(client.run(own_peak_megabytes).values())
            print(
                f"  workers' peaks {peaks:.0f} MB; moved {(loopback_bytes() - before) / 1e6:.0f} MB"
            )


def main() -> None:
    runs = {run.__name__: run for run in (machine, growth, cap, cluster)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("runs", nargs="*", default=list(runs), help=", ".join(runs))
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.runs:
        runs[name](arguments.folder)


if __name__ == "__main__":
    main()
