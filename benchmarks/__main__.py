"""Run Aftertaste and its peers side by side on a reviews file (Linux).

python -m benchmarks FILE [SUITE ...] [--only WORDS]
"""

import argparse
import importlib
import pkgutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks import suites
from benchmarks.harness import Comparison, aftertaste, measure

SUITES = [module.name for module in pkgutil.iter_modules(suites.__path__)]


def run(comparison: Comparison) -> None:
    print(f"\n{comparison.work}")
    ours = None
    for contender in comparison.contenders:
        try:
            result = measure(contender)
        except ImportError as missing:
            print(f"  {contender.name:44} skipped: {missing}")
            continue
        ours = ours or result
        error = "" if result.error is None else f"  error {result.error:.4f}"
        figures = f"{result.seconds:9.4f} s {result.seconds / ours.seconds:7.1f}x"
        print(f"  {contender.name:44}{figures} {result.peak_megabytes:7.0f} MB{error}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="any file that Aftertaste reads")
    parser.add_argument("suites", nargs="*", default=["text"], help=", ".join(SUITES))
    parser.add_argument("--only", default="", help="run the comparisons whose title has this")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # Peers read the same clean table, and suites may keep their own files beside it.
        data = Path(scratch, "reviews.parquet")
        subprocess.run(aftertaste("convert", arguments.file, "-o", data), check=True)
        for name in arguments.suites:
            for comparison in importlib.import_module(f"benchmarks.suites.{name}").cases(data):
                if arguments.only in comparison.work:
                    run(comparison)


if __name__ == "__main__":
    main()
