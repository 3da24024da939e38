import shutil
from functools import partial

import numpy as np
import psutil
import pytest
import ray
from pyarrow import parquet

from dcspc.core.errors import DeviceError
from dcspc.core.model.labels import Labels
from dcspc.serve import Labeler, RayLabeler, label_to_files
from dcspc.serve.local import ray_labeler


@pytest.fixture(scope="module")
def on_ray(model):
    """Ray is told of a GPU, whether or not there is one that works."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ray, "init", partial(ray.init, num_gpus=1))
        labeling = RayLabeler(model, "local")
    with labeling:
        yield labeling


def own_processes():
    return {
        child: " ".join(child.cmdline())
        for child in psutil.Process().children(recursive=True)
        if child.status() != "zombie"
    }


def test_ray_writes_the_local_runs_rows(on_ray, labeler, folder, tmp_path):
    data = shutil.copytree(folder, tmp_path / "data")
    (data / "0/damaged.png").write_bytes(b"damaged")
    for name, labeling in {"ray": on_ray, "local": labeler}.items():
        label_to_files(
            labeling, data, tmp_path / f"{name}.parquet", embeddings=True, runner_up=True
        )
    assert parquet.read_table(tmp_path / "ray.parquet") == parquet.read_table(
        tmp_path / "local.parquet"
    )


def test_ray_labels_a_graph(on_ray, graph_models, graph):
    with RayLabeler(graph_models["auto"], device="cpu") as labeling:
        found = labeling.label(graph[0]).cluster
    np.testing.assert_array_equal(found, Labeler(graph_models["auto"]).label(graph[0]).cluster)


def test_ray_labels_several_views(on_ray, view_models, views):
    with RayLabeler(view_models["auto"]) as labeling:
        labels = labeling.label(views, embeddings=True)
    wanted = Labeler(view_models["auto"]).label(views, embeddings=True)
    np.testing.assert_array_equal(labels.cluster, wanted.cluster)
    np.testing.assert_allclose(labels.embedding, wanted.embedding, atol=1e-5)


def test_a_gpu_that_does_not_work_is_told_of(on_ray, model, labeler, images, caplog):
    if labeler.device == "cuda":
        pytest.skip("CUDA works here")
    assert RayLabeler(model).describe_device() == labeler.describe_device()
    assert "GPUs cannot run the model" in caplog.text
    with pytest.raises(DeviceError, match="CUDA does not work"):
        RayLabeler(model, device="cuda").label(images)


def test_a_local_ray_keeps_to_itself(on_ray):
    processes = own_processes()
    assert not any("dashboard.py" in command for command in processes.values())
    sockets = [one for child in processes for one in child.net_connections("tcp")]
    listening = {one.laddr.ip.removeprefix("::ffff:") for one in sockets if one.status == "LISTEN"}
    assert listening == {"127.0.0.1"}


def test_a_killed_worker_loses_no_row(on_ray, images, expected, monkeypatch):
    monkeypatch.setattr(ray_labeler, "BATCHES_A_TASK", 32)
    many, parts, killed = np.tile(images, (100, 1, 1)), [], False
    for part in on_ray.stream(many):
        parts.append(part)
        if not killed and sum(map(len, parts)) > len(many) // 3:
            next(one for one, command in own_processes().items() if "MapWorker" in command).kill()
            killed = True
    labels = Labels.join(parts)
    assert labels.id == list(map(str, range(len(many))))
    np.testing.assert_array_equal(labels.cluster, np.tile(expected.cluster, 100))
