"""How close `update` comes to training again, and how much sooner.

python -m benchmarks.updating FILE... [--updates N] [--speed]

Each file is put in order of time. A model of the first 80% is updated with the next 10%, at once
and in many small steps, and scored on the last 10% beside a model trained on the first 90%. Errors
are MSE over that model's. `--speed` times an update with the latest 1% against training on all.
"""

import argparse
import time
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import polars as pl

import aftertaste as at


def compare(table: pl.DataFrame, updates: int) -> None:
    first, second = len(table) * 8 // 10, len(table) * 9 // 10
    stale, retrained = (at.train(table[:stop], holdout=0) for stop in (first, second))
    stepwise = stale
    for start, stop in pairwise(np.linspace(first, second, updates + 1).astype(int).tolist()):
        stepwise = stepwise.update(table[start:stop])
    models = [retrained, stale, stale.update(table[first:second]), stepwise]
    scores = at.evaluate(table[second:], trained=models)
    print(f"{'Evidence':22}{'stale':>7}{'once':>7}{'closed':>8}{'steps':>7}  coverage, retrained")
    for kind in (comparison.evidence for comparison in scores.comparisons):
        entries = [scores.entry(kind, f"{m.name} #{n}") for n, m in enumerate(models, 1)]
        _, old, once, steps = (e.scores.mse.value / entries[0].scores.mse.value for e in entries)
        closed = f"{(old - once) / (old - 1):.0%}" if old > 1.001 else "-"
        coverage = f"{entries[3].coverage:.1%}, {entries[0].coverage:.1%}"
        print(f"{kind:22}{old:7.3f}{once:7.3f}{closed:>8}{steps:7.3f}  {coverage}", flush=True)


def speed(table: pl.DataFrame) -> None:
    cut = len(table) * 99 // 100
    model = at.train(table[:cut], holdout=0)
    update = min(seconds(lambda: model.update(table[cut:])) for _ in range(3))
    train = seconds(lambda: at.train(table, holdout=0))
    print(f"Update {update:.2f} s, train with no holdout {train:.1f} s: {train / update:.0f}x")


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--updates", type=int, default=20)
    parser.add_argument("--speed", action="store_true")
    arguments = parser.parse_args()
    for file in arguments.files:
        print(file, flush=True)
        table = (
            at.read(file).for_training().table.drop_nulls("time").sort("time", maintain_order=True)
        )
        if arguments.speed:
            speed(table)
        else:
            compare(table, arguments.updates)


if __name__ == "__main__":
    main()
