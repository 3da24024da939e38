import numpy as np
import pytest

from dcspc.core.annotations.scores import score
from dcspc.export import export_model
from dcspc.report import write_report
from dcspc.serve import Client, Labeler, Server, Sorter, diagnose, label_to_files
from dcspc.train import METHODS


@pytest.fixture(scope="module")
def bands(images):
    """Only the last of five shows the digit, and it is by far the dimmest."""
    values = np.random.default_rng(0).normal(30_000, 1000, (*images.shape, 5))
    values[..., 4] = images + 500.0
    return values.astype(np.uint16)


@pytest.mark.parametrize("method", ["auto", "kmeans", "cae", "sae"])
def test_every_band_counts(method, quick, bands, digits):
    assert score(digits[1], quick(method).fit(bands).labels_).acc > 0.9


@pytest.mark.parametrize("chosen", [None, "5,2", "pretrained"])
def test_bands_from_training_to_grpc(chosen, quick, bands, tiff, tiny_encoder, tmp_path):
    import tritonclient.grpc as triton  # the CUDA tests must be collected without it

    bands, model = (bands[:90] % 251).astype(np.uint8) // np.uint8([1, 3, 1, 1, 5]), tmp_path / "m"
    settings = {"encoder": tiny_encoder} if chosen == "pretrained" else {"bands": chosen}
    estimator = quick("auto" if "encoder" in settings else "kmeans", **settings).fit(bands)
    export_model(estimator, model)
    labeler, wanted = Labeler(model), estimator.fit_.outputs["embedding"]
    files = [tiff(one.transpose(2, 0, 1), imagej=True, metadata={"axes": "CYX"}) for one in bands]
    with Server(model, port=0) as server, Client(server.address) as client:
        for labeling in (labeler, client):
            for data in (bands, files):
                np.testing.assert_allclose(labeling.embed(data), wanted, atol=1e-3)
        pixels = triton.InferInput("images", bands.shape, "UINT8").set_data_from_numpy(bands)
        with triton.InferenceServerClient(server.address) as other:
            assert other.get_model_metadata("m").inputs[0].shape[3] == 5
            np.testing.assert_allclose(
                other.infer("m", [pixels]).as_numpy("embedding"), wanted, atol=1e-3
            )

    label_to_files(labeler, bands, sorter=Sorter(tmp_path / "sorted"))
    again = labeler.label(tmp_path / "sorted")
    assert [f"cluster_{one}" for one in again.cluster] == [one[:9] for one in again.id]
    write_report(
        tmp_path / "a.html", bands, labeler.label(bands, embeddings=True), labeler.manifest
    )
    assert "data:image/webp" in (tmp_path / "a.html").read_text()
    if chosen == "pretrained":
        assert export_model(model, tmp_path / "again", bands).model_id == labeler.manifest.model_id
    if chosen == "5,2":
        assert diagnose(model).agreement == 1


def test_only_pretrained_encoders_trim(fitted, images, tiny_encoder):
    pictures = images[:40] // 2 + 100
    boxed = np.pad(pictures, ((0, 0), (5, 5), (0, 0)))
    estimator = METHODS["auto"](2, encoder=tiny_encoder).fit(pictures)
    np.testing.assert_array_equal(estimator.transform(boxed), estimator.transform(pictures))
    assert not fitted["auto"].fit_.model.views[0].preparation.trim
