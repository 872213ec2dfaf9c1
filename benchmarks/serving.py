"""Load `aftertaste serve` on loopback with single predictions.

python -m benchmarks.serving MODEL FILE [--clients 8] [--seconds 60] [--workers 1] [--batches]

It starts a server of its own, and sends it the texts of FILE. The clients share the machine's cores
with the server.
"""

import argparse
import asyncio
import itertools
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import orjson
import psutil

import aftertaste as at
from aftertaste.server.schemas import MAX_BATCH_ROWS
from benchmarks.harness import aftertaste

WARM_UP_SECONDS = 3


def request(path: str, body: object) -> bytes:
    content = orjson.dumps(body)
    headers = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(content)}"
    return f"POST {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode() + content


async def client(port: int, requests: Iterator[bytes], seconds: float) -> list[tuple[float, bool]]:
    """One request after another on one connection: how long each took, and whether it succeeded."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    results, deadline = [], time.perf_counter() + seconds
    while (started := time.perf_counter()) < deadline:
        writer.write(next(requests))
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        results.append((time.perf_counter() - started, head.startswith(b"HTTP/1.1 200")))
        if b"connection: close" in head:
            writer.close()
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.close()
    return results


async def load(port: int, streams: list[Iterator[bytes]], seconds: float) -> list[np.ndarray]:
    clients = (client(port, requests, seconds) for requests in streams)
    return [np.array(results) for results in await asyncio.gather(*clients)]


def describe(name: str, results: np.ndarray, seconds: float) -> str:
    median, slow = np.quantile(results[:, 0], [0.5, 0.99]) * 1000
    return (
        f"{name}: {len(results) / seconds:,.1f} a second, median {median:.1f} ms, "
        f"p99 {slow:.1f} ms, {int((results[:, 1] == 0).sum())} errors"
    )


def announced_port(messages: Iterator[str]) -> int:
    line = ""
    for line in messages:
        if found := re.search(r"http://127\.0\.0\.1:(\d+)", line):
            return int(found[1])
    raise SystemExit(f"The server did not start. {line}")


def usage(server: psutil.Process) -> np.ndarray:
    """Resident bytes and seconds of CPU, with those of its workers."""
    family = [server, *server.children()]
    return np.sum([(each.memory_info().rss, sum(each.cpu_times()[:2])) for each in family], axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("file", type=Path, help="reviews whose texts are sent")
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--batches", action="store_true", help="keep a full batch running too")
    given = parser.parse_args()
    rows = at.read(given.file).table.select("text").head(MAX_BATCH_ROWS).to_dicts()
    streams = [itertools.cycle([request("/predict", row) for row in rows])] * given.clients
    streams += [itertools.repeat(request("/predict/batch", {"rows": rows}))] * given.batches
    command = aftertaste("serve", given.model, "--port", 0, "--workers", given.workers)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port, process = announced_port(server.stderr), psutil.Process(server.pid)
            # Workers are still starting when the port opens.
            asyncio.run(load(port, streams, WARM_UP_SECONDS * given.workers))
            memory, busy = usage(process)
            results = asyncio.run(load(port, streams, given.seconds))
            growth, busy = usage(process) - (memory, busy)
        finally:
            server.terminate()
    print(describe("Single predictions", np.vstack(results[: given.clients]), given.seconds))
    if given.batches:
        print(describe(f"Batches of {len(rows):,}", results[-1], given.seconds))
    print(f"Server: {busy:.1f} s of CPU, {memory / 1e6:.0f} MB, then {growth / 1e6:+.1f} MB")


if __name__ == "__main__":
    main()
