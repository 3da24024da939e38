import csv

import numpy as np
from PIL import Image

from dcspc.core.sources.reader import open_data

QUICK = ["--pretrain-epochs", 2, "--epochs", 2, "--set", "batch_size=64"]


def test_folders_of_views_with_examples_from_training_to_sorting(launch, views, digits, tmp_path):
    def run(*words):
        printed, said = (process := launch(*words, cwd=tmp_path)).communicate()
        assert process.returncode == 0, said
        return printed + said

    for row, (sample, digit) in enumerate(
        zip(open_data(views).take(range(538)), digits[1], strict=True)
    ):
        for name, values in sample.items():
            (folder := tmp_path / name / str(digit)).mkdir(parents=True, exist_ok=True)
            if name == "front":
                Image.fromarray(values[..., 0]).save(folder / f"{row}.png")
            else:
                np.save(folder / f"{row}.npy", values)
    lines = [f"{digit}\\{row}.png;Digit {digit}" for row, digit in enumerate(digits[1][:9])]
    (tmp_path / "examples.csv").write_text("\r\n".join(["ID;Name", *lines]), "utf-8-sig")
    both = ["--view", "front=front", "--view", "text=text"]

    said = run("train", *both, "-k", 3, "-o", "model", "--examples", "examples.csv", *QUICK)
    assert "322 have every view, 108 lack front, 108 lack text" in said
    assert "View text: 430 samples, 108 missing. Agreement" in said
    assert "9 of 9 examples are in a cluster of their name" in said
    assert "538 samples in 3 groups" in (tmp_path / "model.run" / "report.html").read_text()

    run("label", "model", *both, "-o", "labels.csv", "--sort-into", "sorted")
    with (tmp_path / "labels.csv").open() as table:
        right = [row["name"] == f"Digit {row['id'][0]}" for row in csv.DictReader(table)]
    assert len(right) == 538
    assert np.mean(right) > 0.95
    sevens = open_data({name: tmp_path / "sorted" / "Digit 7" / name for name in ("front", "text")})
    assert abs(len(sevens) - np.sum(digits[1] == 7)) < 10
    run("report", "model", "--view", "text=text", "-o", "text.html")
    assert "430 samples in 3 groups" in (tmp_path / "text.html").read_text()
