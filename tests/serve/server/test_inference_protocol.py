import numpy as np
import pytest
import tritonclient.grpc as triton


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(server.address) as connected:
        yield connected


def tensor(name, values, datatype):
    return [triton.InferInput(name, values.shape, datatype).set_data_from_numpy(values)]


def test_metadata(client):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.is_model_ready("auto")
    assert not client.is_model_ready("other")
    assert client.get_server_metadata().name == "dcspc"
    assert client.get_model_metadata("auto").platform == "onnx_onnxv1"
    pixels = client.get_model_metadata("auto").inputs[0]
    assert (pixels.name, pixels.datatype, pixels.shape) == ("images", "UINT8", [-1, 16, 16, 1])


def test_pixels(client, images, expected):
    reply = client.infer("auto", tensor("images", images[..., None], "UINT8"), request_id="7")
    np.testing.assert_array_equal(reply.as_numpy("cluster"), expected.cluster)
    np.testing.assert_array_equal(reply.as_numpy("outlier"), expected.outlier)
    np.testing.assert_allclose(reply.as_numpy("embedding"), expected.embedding, atol=1e-5)
    assert reply.get_response().id == "7"
    assert reply.get_response().parameters["model_id"].string_param == expected.model_id


def test_files(client, images, expected, encode):
    files = np.array([encode(images[0]), b"damaged"], object)
    wanted = [triton.InferRequestedOutput(name) for name in ("error", "cluster")]
    reply = client.infer("auto", tensor("files", files, "BYTES"), outputs=wanted)
    assert reply.as_numpy("cluster").tolist() == [expected.cluster[0], -1]
    assert reply.as_numpy("error").tolist() == [b"", b"not an image in a known format"]
    assert reply.as_numpy("confidence") is None


def test_mistakes_are_named(client, images):
    with pytest.raises(triton.InferenceServerException, match=r"NOT_FOUND.*'auto'"):
        client.infer("other", tensor("images", images, "UINT8"))
    with pytest.raises(triton.InferenceServerException, match=r"NOT_FOUND.*never served"):
        client.infer("auto", tensor("images", images, "UINT8"), model_version="1")
    with pytest.raises(triton.InferenceServerException, match=r"INVALID_ARGUMENT.*UINT8"):
        client.infer("auto", tensor("images", images.astype("f4"), "FP32"))


def test_deep_pixels(client, images, expected):
    deep = images[:9] * np.uint16(257)
    pixels = triton.InferInput("images", deep.shape, "UINT16").set_data_from_numpy(deep)
    reply = client.infer(
        "auto", [pixels], outputs=list(map(triton.InferRequestedOutput, ["cluster", "runner_up"]))
    )
    np.testing.assert_array_equal(reply.as_numpy("cluster"), expected.cluster[:9])
    assert (reply.as_numpy("runner_up") != expected.cluster[:9]).all()
