"""A real scheduler and two worker processes, on loopback."""

import logging
import os
import time
from functools import partial
from itertools import count

import numpy as np
import pytest

import aftertaste as at
from aftertaste.learners.blend.components import bag, text_model
from aftertaste.learners.solvers.conjugate_gradient import RidgeSolver
from aftertaste.parallel import cluster as on_dask

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def parts(beers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    # The files overlap, which only a view of them all can notice.
    for number, start in enumerate(range(0, 5000, 1250)):
        beers.train[start : start + 1300].write_csv(folder / f"{number}.csv")
    return folder


def assert_same(one, other, beers):
    assert one.rows == other.rows == 5000
    assert one.predictor.known.labels.keys() == other.predictor.known.labels.keys()
    np.testing.assert_array_equal(one.fingerprints.hashes, other.fingerprints.hashes)
    for rows in beers.test.select("text"), beers.test.select("user", "item"):
        answers = [
            model.predict(rows).select("prediction", "low", "high") for model in (one, other)
        ]
        np.testing.assert_allclose(*answers, atol=2e-3)


@pytest.mark.parametrize("name", ["ridge", "bayes"])
def test_the_same_model_as_on_one_machine(client, parts, beers, name):
    assert_same(at.train(parts, name, cluster=client), at.train(parts, name), beers)


@pytest.fixture
def as_if_large(monkeypatch):
    """The default model's choices for a large file: the bag, its sample, and a warm refit."""
    monkeypatch.setattr(bag, "MIN_ROWS", 1000)
    monkeypatch.setattr(bag, "_SAMPLE_TOKENS", {3: 100_000})
    monkeypatch.setattr(text_model, "_MANY_TOKENS", 0)


def assert_as_accurate(one, other, beers):
    """Files are cut into other shards than one machine's, so the networks see another order."""
    np.testing.assert_array_equal(one.fingerprints.hashes, other.fingerprints.hashes)
    for columns in ["text"], ["user", "item"], ["text", "user", "item", "aroma"]:
        first, second = (
            ((model.predict(beers.test[columns])["prediction"] - beers.test["rating"]) ** 2).mean()
            for model in (one, other)
        )
        assert first == pytest.approx(second, rel=0.03)


def test_the_default_model_is_whole_and_as_accurate(client, parts, beers, as_if_large):
    there, here = at.train(parts, cluster=client), at.train(parts)
    assert_as_accurate(there, here, beers)
    assert there.flavours.words == here.flavours.words
    assert there.explain(beers.test["text"][0]).aspects
    assert len(there.recommend(user="u1")) == 10


def test_a_small_file_trains_there_too(client, beers, tmp_path):
    beers.train[:300].write_csv(path := tmp_path / "few.csv")
    there, here = (at.train(path, holdout=0, cluster=where) for where in (client, None))
    predictions = (
        model.predict(beers.test.select("text"))["prediction"] for model in (there, here)
    )
    np.testing.assert_allclose(*predictions, atol=2e-3)


def test_a_worker_killed_under_the_networks_costs_only_time(
    client, parts, beers, as_if_large, monkeypatch
):
    source = {"reviews": parts, "holdout": 0, "cluster": client}
    expected, submit, visits = at.train(**source), on_dask.Cluster.submit, count()

    def submit_with_a_death(cluster, function, *futures):
        future = submit(cluster, function, *futures)
        if on_dask._visited in getattr(function, "args", ()) and next(visits) == 5:
            future.result()
            os.kill(client.run(os.getpid)[client.who_has(future)[future.key][0]], 9)
        return future

    monkeypatch.setattr(on_dask.Cluster, "submit", submit_with_a_death)
    rows = beers.test.select("text", "user", "item")
    assert at.train(**source).predict(rows).equals(expected.predict(rows))
    assert next(visits) > 5
    client.wait_for_workers(2)


def test_any_model_predicts_there(client, parts, blend, command):
    blend.save("blend.model")
    here = command("predict", "blend.model", parts)
    there = command("predict", "blend.model", parts, "--cluster", client.scheduler.address)
    assert there.out == here.out != ""


def test_other_learners_say_that_they_stay_here(client, parts, command):
    arguments = "-o", "m.model", "--model", "offsets", "--cluster", client.scheduler.address
    result = command("train", parts, *arguments)
    assert result.code == 0
    assert "trains on one machine" in result.err


def test_a_worker_killed_in_mid_fit_changes_nothing(client, parts, beers, monkeypatch):
    expected, steps, killed = at.train(parts, "ridge", holdout=0), RidgeSolver.steps, []

    def steps_with_a_death(solver, *arguments, **options):
        for number, step in enumerate(steps(solver, *arguments, **options)):
            if number == 3 and not killed:
                held = client.has_what()
                killed.append(client.run(os.getpid)[max(held, key=lambda w: len(held[w]))])
                os.kill(killed[0], 9)
            yield step

    monkeypatch.setattr(RidgeSolver, "steps", steps_with_a_death)
    assert_same(at.train(parts, "ridge", holdout=0, cluster=client), expected, beers)
    assert killed


@pytest.fixture
def fragile(monkeypatch):
    """A cluster of its own, in this process, for a test to break."""
    monkeypatch.setattr(on_dask, "_CHECK_SECONDS", 0.05)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with distributed.LocalCluster(
        n_workers=1, processes=False, silence_logs=logging.CRITICAL, **options
    ) as cluster:
        yield cluster


def test_losing_the_last_worker_is_told_and_then_an_error(fragile, monkeypatch, caplog):
    with on_dask.connected(fragile.scheduler_address) as cluster:
        assert cluster.result(cluster.submit(partial(time.sleep, 0.2))) is None
        monkeypatch.setattr(on_dask, "_WAIT_SECONDS", 0.3)
        held = cluster.place(1)
        fragile.sync(fragile.workers[0].close)
        with pytest.raises(at.OptionError, match="last worker"):
            cluster.result(held)
    assert "no worker left" in caplog.text


def test_losing_the_scheduler_is_one_message(fragile):
    with (
        distributed.Client(fragile.scheduler_address, timeout=1, set_as_default=False) as client,
        pytest.raises(at.OptionError, match="scheduler was lost"),
        on_dask.connected(client) as cluster,
    ):
        fragile.close()
        cluster.result(cluster.place(1))
