"""Whether the error and coverage that `train` prints hold on rows that it never had.

python -m benchmarks.trust FILE... [--rows N] [--fault NAME ...]

Each file is cut three ways: its latest tenth, a random tenth of the rest, and the training rows.
Faults are planted in the training rows. A line is marked where the printed and real errors differ
by more than their two intervals allow, or real coverage is off by more than 2 points and its noise.
"""

import argparse
from collections.abc import Callable
from datetime import datetime

import numpy as np
import polars as pl

import aftertaste as at

STOCK_TEXT = "The user didn't write a review, and has left just a rating."


def near_copies(table: pl.DataFrame) -> pl.DataFrame:
    copies = table.sample(fraction=1 / 3, seed=0).with_columns(pl.col("text") + " ... More")
    renamed = copies.with_columns(pl.col("^user$") + " (copy)")
    return pl.concat([table, renamed])


def stock_text(table: pl.DataFrame) -> pl.DataFrame:
    stock = pl.int_range(pl.len()).shuffle(0) % 2 == 0
    return table.with_columns(text=pl.when(stock).then(pl.lit(STOCK_TEXT)).otherwise("text"))


def bad_dates(table: pl.DataFrame) -> pl.DataFrame:
    row = pl.int_range(pl.len()).shuffle(0)
    mistyped = pl.when(row == 0).then(datetime(2108, 5, 1))
    return table.with_columns(
        time=mistyped.when(row % 50 == 0).then(datetime(1970, 1, 1)).otherwise("time")
    )


FAULTS: dict[str, tuple[str, Callable[[pl.DataFrame], pl.DataFrame]]] = {
    "clean": ("rating", lambda table: table),
    "near-copies": ("text", near_copies),
    "stock-text": ("text", stock_text),
    "bad-dates": ("time", bad_dates),
}
"""The column that each needs, and how it is planted."""


def compare(label: str, printed: at.Evaluation, real: at.Evaluation) -> None:
    for comparison in printed.comparisons:
        if "aspects" in comparison.evidence and comparison is not printed.comparisons[-1]:
            continue
        ours, theirs = comparison.entries[0], real.entry(comparison.evidence)
        said, found = ours.scores.mse, theirs.scores.mse
        allowed = np.hypot(said.high - said.low, found.high - found.low) / 2
        noise = 2 * np.sqrt(0.09 / theirs.scores.rows)
        holds = (
            abs(said.value - found.value) <= allowed and abs(theirs.coverage - 0.9) <= 0.02 + noise
        )
        print(
            f"{'  ' if holds else '! '}{label:30} {comparison.evidence:21} MSE {said.value:.3f} "
            f"({said.low:.3f} to {said.high:.3f}), really {found.value:.3f}; "
            f"covers {ours.coverage:.1%}, really {theirs.coverage:.1%}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--rows", type=int, help="Use a random sample of each file.")
    parser.add_argument("--fault", nargs="+", choices=FAULTS, default=list(FAULTS))
    arguments = parser.parse_args()
    for file in arguments.files:
        print(file)
        table = at.read(file).for_training().table
        table = table.sample(min(arguments.rows or len(table), len(table)), seed=0, shuffle=True)
        later = table[:0]
        if "time" in table.columns:
            is_later = (pl.col("time") > pl.col("time").quantile(0.9)).fill_null(False)
            table, later = table.filter(~is_later), table.filter(is_later)
        others, training = table[: len(table) // 10], table[len(table) // 10 :]
        for fault in arguments.fault:
            column, plant = FAULTS[fault]
            if column in table.columns:
                model = at.train(plant(training))
                printed = model.evaluation
                compare(f"{fault}, at random", printed, at.evaluate(others, trained=[model]))
                if printed.latest:
                    compare(
                        f"{fault}, on the future",
                        printed.latest,
                        at.evaluate(later, trained=[model]),
                    )


if __name__ == "__main__":
    main()
