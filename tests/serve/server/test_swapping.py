import asyncio
import queue
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from dcspc.core.errors import InputError
from dcspc.core.naming import name_clusters
from dcspc.export import export_model
from dcspc.serve import AsyncClient, Client, Labeler, Server
from dcspc.serve.server import live_model


@pytest.fixture(autouse=True)
def _quick_polling(monkeypatch):
    monkeypatch.setattr(live_model, "POLL_SECONDS", 0.02)


@pytest.fixture
def point(tmp_path, models):
    """Swaps the link tmp_path/live to a method's model."""

    def to(method):
        (tmp_path / "next").symlink_to(models[method])
        return (tmp_path / "next").replace(tmp_path / "live")

    return to


def test_no_call_fails_or_mixes_models_during_swaps(point, models, images, until):
    answers = (Labeler(models[method]).label(images) for method in ("auto", "dcspc"))
    right = {one.model_id: one for one in answers}
    done, seen = threading.Event(), set()

    def call(client):
        while not done.is_set():
            labels = client.label(images)
            np.testing.assert_allclose(
                labels.confidence, right[labels.model_id].confidence, atol=1e-4
            )
            seen.add(labels.model_id)

    with (
        Server(point("auto"), port=0) as server,
        Client(server.address) as client,
        ThreadPoolExecutor() as pool,
    ):
        callers = [pool.submit(call, client) for _ in range(3)]
        try:
            for method in ["dcspc", "auto"] * 3:
                point(method)
                until(lambda method=method: client.manifest.method == method)
                until(lambda: client.manifest.model_id in seen)
        finally:
            done.set()
        for caller in callers:
            caller.result()
    assert seen == right.keys()


def test_a_stream_stays_with_its_model(point, images, expected, until, encode):
    feed = queue.Queue()
    with Server(point("auto"), port=0) as server, Client(server.address) as client:
        replies = client.feed(iter(feed.get, None))
        feed.put(encode(images[0]))
        next(replies)
        point("dcspc")
        until(lambda: client.label(images[:1]).model_id != expected.model_id)
        feed.put(encode(images[1]))
        feed.put(None)
        assert [labels.model_id for labels in replies] == [expected.model_id]


def test_new_names_are_served(own_model, images, until):
    with Server(own_model, port=0) as server, Client(server.address) as client:
        assert client.label(images[:1]).name == [""]
        name_clusters(own_model, dict.fromkeys(range(3), "digit"))
        until(lambda: client.label(images[:1]).name == ["digit"])


def test_a_bad_model_leaves_the_old_one_serving(own_model, models, images, expected, until, caplog):
    with Server(own_model, port=0) as server, Client(server.address) as client:
        shutil.copy(models["dcspc"] / "manifest.json", own_model)
        until(lambda: "checksum" in caplog.text)
        assert client.label(images[:1]).model_id == expected.model_id
        shutil.copy(models["dcspc"] / "model.onnx", own_model)
        until(lambda: client.manifest.method == "dcspc")


def test_clients_follow_a_model_of_another_input_shape(own_model, quick, images, until):
    vectors = images.reshape(-1, 64)

    async def use(server, client):
        async with AsyncClient(server.address) as twin:
            for data in (images, vectors, vectors[:, :40]):
                if data is not images:
                    wanted = export_model(quick("kmeans").fit(data), own_model, replace=True)
                    until(lambda wanted=wanted: server.labeler.manifest == wanted)
                for labels in (client.label(data), await twin.label(data)):
                    np.testing.assert_array_equal(
                        labels.cluster, server.labeler.label(data).cluster
                    )

    with Server(own_model, port=0) as server, Client(server.address) as client:
        asyncio.run(use(server, client))
        with pytest.raises(InputError, match="40 features"):
            client.label(vectors)
