"""Real servers, on loopback."""

import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress

import httpx
import psutil
import pytest
import uvicorn

from aftertaste.server import connections, create_app

HEAD = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
FORK_AFTER_LOADING = """
import os, signal, sys
from fastapi.testclient import TestClient
from aftertaste.server import create_app
app = create_app(sys.argv[1])
if os.fork():
    sys.exit(bool(os.wait()[1]))
signal.alarm(60)
with TestClient(app, "http://localhost") as client:
    client.post("/predict/batch", json={"rows": [{"text": "a"}] * 2}).raise_for_status()
"""


@pytest.fixture
def connect(served_file):
    """Starts a server in this process. Gives a function that sends bytes on a new connection."""
    http = connections.TimedConnection
    server = uvicorn.Server(uvicorn.Config(create_app(served_file), http=http, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as stack:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        while thread.is_alive() and not server.started:
            time.sleep(0.01)

        def send(data):
            client = stack.enter_context(socket.create_connection(listener.getsockname(), 5))
            client.sendall(data)
            return client

        yield send
        stack.close()
        server.should_exit = True
        thread.join()


def is_dropped(client):
    with suppress(ConnectionError):
        return client.recv(1) == b""
    return True


def test_stalled_clients_are_dropped_and_a_steady_one_is_not(connect, monkeypatch):
    monkeypatch.setattr(connections, "PATIENCE_SECONDS", 0.5)
    stalled = [connect(sent) for sent in (b"", HEAD, HEAD + b"Content-Length: 9\r\n\r\n{")]
    steady = connect(HEAD + b"Content-Length: 80002\r\n\r\n{")
    for _ in range(8):
        time.sleep(0.1)
        steady.sendall(b" " * 10_000)
    steady.sendall(b"}")
    assert steady.recv(12) == b"HTTP/1.1 200"
    assert all(map(is_dropped, stalled))


def test_a_full_server_makes_room_by_dropping_the_stalest(connect, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 3)
    first = connect(HEAD)
    time.sleep(0.1)
    connect(HEAD)
    assert connect(HEAD + b"Content-Length: 2\r\n\r\n{}").recv(12) == b"HTTP/1.1 200"
    assert is_dropped(first)


def test_endless_headers_are_cut_off(connect):
    client = connect(HEAD + b"Long: ")
    with suppress(ConnectionError):
        client.sendall(b"a" * (2 << 20))
    assert is_dropped(client)


@pytest.mark.skipif(sys.platform == "win32", reason="It has no fork.")
def test_an_application_made_before_a_fork_answers_after_it(served_file):
    assert subprocess.run([sys.executable, "-c", FORK_AFTER_LOADING, served_file]).returncode == 0


def test_workers_answer_count_together_and_do_not_outlive_a_killed_supervisor(
    served_file, served_model, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-m", "aftertaste", "serve", served_file, "--port=0", "--workers=2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stderr if (found := re.search(r"http\S+", line)))
            with httpx.Client(timeout=60, trust_env=False, headers={"Connection": "close"}) as web:
                answers = [web.post(f"{url}/predict", json={"text": "a"}) for _ in range(20)]
                pages = [web.get(f"{url}/metrics").text for _ in range(5)]
            children = psutil.Process(server.pid).children()
            workers = [child for child in children if "--multiprocessing-fork" in child.cmdline()]
        finally:
            server.kill()
        server.communicate(timeout=60)  # The pipe stays open for as long as any worker lives.
    assert len(workers) == 2
    assert answers[0].json()["prediction"] == served_model.predict("a")["prediction"][0]
    assert all('requests_total{route="/predict",status="200"} 20.0' in page for page in pages)
    assert len(list(tmp_path.glob("aftertaste-*/counter_*"))) > 1
