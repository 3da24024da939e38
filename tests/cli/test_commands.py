import csv
import io
import json
import shutil
import sys

import numpy as np
import pytest

from dcspc.cli.main import main
from dcspc.core.model.model_folder import read_manifest

QUICK = ["--pretrain-epochs", 2, "--epochs", 2, "--set", "batch_size=64"]


@pytest.fixture
def dcspc(monkeypatch, capfd, tmp_path):
    """Runs a command in this process, and gives its exit code, output and messages."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["dcspc", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capfd.readouterr()

    return run


def column(text, name):
    return [row[name] for row in csv.DictReader(io.StringIO(text))]


def test_from_a_folder_to_named_labels(dcspc, folder, tmp_path):
    data = shutil.copytree(folder, tmp_path / "data")
    (data / "0/damaged.png").write_bytes(b"damaged")
    code, _, said = dcspc("train", data, "-k", 3, "-o", data / "model", *QUICK)
    assert code == 0
    assert "1 could not be read" in said
    assert "Training loss" in (data / "model.run/report.html").read_text()

    before = dcspc("label", data / "model", data)[1]
    for name in ("id", "cluster", "error"):
        assert column((data / "model.run/labels.csv").read_text(), name) == column(before, name)
    assert dcspc("evaluate", data / "model", data)[1].startswith(("ACC 0.9", "ACC 1.0"))

    assert dcspc("name", data / "model", "0=a=b", "2=c")[0] == 0
    assert (
        "3 clusters match"
        in dcspc("train", data, "-k", 3, "-o", data / "model", "--replace", "--seed", 1, *QUICK)[2]
    )
    after = [
        json.loads(line)
        for line in dcspc("label", data / "model", data, "--format", "jsonl")[1].splitlines()
    ]
    names = [{"0": "a=b", "2": "c"}.get(cluster, "") for cluster in column(before, "cluster")]
    assert sum(row["name"] != name for row, name in zip(after, names, strict=True)) < 10
    assert "a=b" in dcspc("info", data / "model")[1]
    assert dcspc("report", data / "model", data)[0] == 0
    assert "Training loss" in (tmp_path / "report.html").read_text()


def test_labelling_through_a_server(dcspc, serving, model, folder, tmp_path):
    (tmp_path / "token").write_text("secret\r\n", "utf-8-sig")
    _, address = serving(model, "--token-file", tmp_path / "token")
    assert "needs its token" in dcspc("label", address, folder)[2]
    assert dcspc("label", address, folder, "-o", "t.csv", "--token-file", "token")[0] == 0
    local = dcspc("label", model, folder)[1]
    assert column((tmp_path / "t.csv").read_text(), "cluster") == column(local, "cluster")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train nowhere -o new", "no file or folder nowhere"),
        ("train DATA -k 9999 -o new", "9999 clusters from"),
        ("train DATA -k 3 -o model", "--replace"),
        ("train DATA -o new --method dcspc", "Give -k"),
        ("train DATA -o new --method other", "auto, dcspc"),
        ("train DATA -o new --augment", "no setting augment"),
        ("train DATA -o new --set epochs=many", "epochs cannot be"),
        ("label nowhere DATA -o t.csv", "no model folder"),
        ("label model DATA -o t.xlsx", ".parquet"),
        ("label model DATA --value-range 255", "LOW,HIGH"),
        ("label grpc://:x DATA", "not an address"),
        ("evaluate model DATA/0", "no true label"),
        ("name model rose=3", "CLUSTER=NAME"),
        ("name model 7=rose", "no cluster 7"),
        ("serve model --host 0.0.0.0", "--allow-anonymous"),
        ("info DATA", "not a model"),
        ("demo -o model", "other files"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(
    dcspc, own_model, folder, tmp_path, command, cause
):
    before = sorted(tmp_path.rglob("*"))
    code, _, said = dcspc(*command.replace("DATA", str(folder)).split())
    assert code == 1
    assert said.splitlines()[-1].startswith("Error: ")
    assert cause in said.splitlines()[-1]
    assert sorted(tmp_path.rglob("*")) == before


def test_without_torch_all_but_training_works(launch, own_model, folder, tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError('no torch', name='torch')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    for command in (
        ["name", own_model, "0=a"],
        ["label", own_model, folder],
        ["report", own_model, folder / "0"],
    ):
        process = launch(*command, cwd=tmp_path)
        said = process.communicate()[1]
        assert process.returncode == 0, said
    assert "[train]" in launch("train", folder, "-o", "new", cwd=tmp_path).communicate()[1]


def test_training_goes_on_after_kill_9(launch, dcspc, folder, tmp_path):
    command = ["train", folder, "-k", 3, "-o", tmp_path / "m", "--method", "dcspc"]
    command += ["--pretrain-epochs", 3, "--epochs", 2, "--set", "tolerance=0"]
    process = launch(*command)
    while not any(tmp_path.glob("m.run/checkpoints/[!.]*.safetensors")):
        assert process.poll() is None
    process.kill()
    process.communicate()
    assert not (tmp_path / "m").exists()
    assert "Resuming pretraining" in dcspc(*command)[2]
    assert read_manifest(tmp_path / "m").method == "dcspc"


def test_the_demo(dcspc, tmp_path):
    code, printed, said = dcspc("demo")
    assert code == 0
    assert said.endswith("dcspc review demo/model\n")
    assert "\n1.png," in (tmp_path / "demo/model.run/labels.csv").read_text()
    assert float(printed.split("ACC ")[1].split()[0]) > 0.85
    assert dcspc("evaluate", "demo/model", "demo/images")[1] in printed
    assert "CPUExecutionProvider" in dcspc("doctor", "demo/model", "--device", "cpu")[1]


def test_deep_stacks_in_several_folders(dcspc, digits, tiff, tmp_path):
    for row, (image, digit) in enumerate(zip(*(one[:90] for one in digits), strict=True)):
        (tmp_path / f"pile/{digit}").mkdir(parents=True, exist_ok=True)
        stack = np.array([[image * 0, image * 0], [255 - image, image]], np.uint16) + 51_300
        file = tiff(stack, imagej=True, metadata={"axes": "ZCYX"})
        (tmp_path / f"pile/{digit}/{row:02}.tif").write_bytes(file)
    data = ["pile/0", "pile/4", "pile/7"]
    train = ["train", *data, "-k", 3, "-o", "model", "--method", "kmeans"]
    assert "stack of 2 depths: give --frame" in dcspc(*train)[2]
    said = dcspc(*train, "--frame", "max", "--bands", 2)[2]
    assert "Found whole numbers over 51300..51555" in said
    assert "in band 2 of 2, frame max" in said
    assert dcspc("evaluate", "model", *data)[1].startswith(("ACC 0.9", "ACC 1.0"))

    table = tmp_path / "model.run/labels.csv"
    assert dcspc("name", "model", "0=a", "1=a")[0] == 0
    followed, fresh = table.read_text(), dcspc("label", "model", *data)[1]
    assert followed.splitlines()[0] == "id,cluster,name,confidence,outlier_score,outlier,error"
    assert column(followed, "id")[0] == "0/00.tif"
    assert column(followed, "name") == column(fresh, "name")
    np.testing.assert_allclose(
        *(np.float32(column(one, "confidence")) for one in (followed, fresh)), atol=1e-4
    )
    table.write_text(edited := followed.replace(",a,", ",mine,", 1))
    assert dcspc("name", "model", "2=b")[0] == 0
    assert table.read_text() == edited
