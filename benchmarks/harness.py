"""Timing contenders side by side, each in a process of its own so that memory is its own too."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

Work = Callable[[], float | None]
"""The part that is timed. It may return its error on held-out rows."""


@dataclass(frozen=True)
class Contender:
    name: str
    prepare: Callable[[], Work]
    """Loads and imports, untimed. It must pickle: a module-level function, or a partial of one."""
    repeats: int = 3
    """The best counts, so a first run that loads compiled kernels does not."""


@dataclass(frozen=True)
class Command:
    """A whole process, start-up included."""

    name: str
    argv: list[str]
    repeats: int = 3


@dataclass(frozen=True)
class Comparison:
    """The first contender is ours. Ratios say how many times longer each of the others takes."""

    work: str
    contenders: list[Contender | Command] = field(default_factory=list)


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_megabytes: float
    error: float | None = None
    output: str = ""
    """What a command printed."""


def aftertaste(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "aftertaste", *map(str, arguments)]


def measure(contender: Contender | Command) -> Measurement:
    """Raises ImportError where a peer is not installed."""
    if isinstance(contender, Command):
        runs = [_run_command(contender.argv) for _ in range(contender.repeats)]
        return min(runs, key=lambda run: run.seconds)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_run_contender, contender).result()


def _run_contender(contender: Contender) -> Measurement:
    work, times, error, peak = contender.prepare(), [], None, 0.0
    for _ in range(contender.repeats):
        started = time.perf_counter()
        error = work()
        times.append(time.perf_counter() - started)
        peak = peak or own_peak_megabytes()
    return Measurement(min(times), peak, error)


def own_peak_megabytes() -> float:
    # ru_maxrss would start from the parent's peak; this figure starts afresh at exec.
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def _run_command(argv: list[str]) -> Measurement:
    started = time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as output,
        subprocess.Popen(argv, stdout=output, stderr=subprocess.PIPE) as process,
    ):
        messages = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            raise RuntimeError(f"{' '.join(argv)} failed:\n{messages[-2000:]}")
        output.seek(0)
        return Measurement(seconds, usage.ru_maxrss / 1024, output=output.read())
