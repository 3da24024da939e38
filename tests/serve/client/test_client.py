import asyncio
import datetime
import ipaddress
import itertools
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from PIL import Image

from dcspc.core.errors import AccessError, InputError, ServerError
from dcspc.serve import AsyncClient, Client, Limits, Server
from dcspc.serve.client.connection import Connection


@pytest.fixture
def client(server):
    with Client(server.address) as connected:
        yield connected


@pytest.fixture
def certificate(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(1)
    hosts = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed, pem = (
        builder.add_extension(hosts, False).sign(key, hashes.SHA256()),
        serialization.Encoding.PEM,
    )
    (tmp_path / "cert.pem").write_bytes(signed.public_bytes(pem))
    plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    (tmp_path / "key.pem").write_bytes(key.private_bytes(pem, *plain))
    return {"tls_cert": tmp_path / "cert.pem", "tls_key": tmp_path / "key.pem"}


@pytest.mark.parametrize("first", range(4))
def test_any_mix_of_inputs_gives_the_labelers_result(
    client, labeler, images, folder, encode, first
):
    mix = [
        folder / "0/000.png",
        images[1],
        Image.fromarray(images[2]),
        b"",
        encode(images[3]),
        "gone",
        7,
    ]
    mix = mix[first:] + mix[:first]
    remote, local = client.label(mix, embeddings=True), labeler.label(mix, embeddings=True)
    for column in ("id", "cluster", "name", "outlier", "error", "model_id", "revision"):
        np.testing.assert_array_equal(getattr(remote, column), getattr(local, column))
    np.testing.assert_allclose(remote.embedding, local.embedding, atol=1e-5)


def test_nothing_gives_no_labels(client, labeler):
    assert len(client.label([])) == len(labeler.label([])) == 0


def test_the_threshold_can_be_moved(server, images, expected):
    with Client(server.address, outlier_threshold=0.5) as client:
        np.testing.assert_array_equal(client.label(images).outlier, expected.outlier_score > 0.5)


def test_a_12_megapixel_file_is_carried(client, labeler, encode):
    photo = encode(
        np.random.default_rng(0).integers(0, 256, (3000, 4000), "u1"), "JPEG", quality=95
    )
    assert len(photo) > 8 * 2**20
    np.testing.assert_allclose(client.embed([photo]), labeler.embed([photo]), atol=1e-5)


def test_input_is_split_to_fit_and_retried_on_overload(model, labeler, images, folder, encode):
    large = encode(np.kron(images[0], np.ones((20, 20), "u1")), "BMP")
    limits = Limits(message_bytes=4000, images=20, queued_bytes=1)
    with Server(model, port=0, limits=limits) as server, Client(server.address) as client:
        for data in (images, folder, [large]):
            np.testing.assert_array_equal(client.label(data).cluster, labeler.label(data).cluster)


def test_a_restart_is_waited_for(models, images, fitted):
    with Server(models["auto"], port=0) as server:
        client = Client(server.address)
        client.label(images[:1])
    with client, ThreadPoolExecutor() as pool:
        call = pool.submit(client.label, images)
        with Server(models["dcspc"], server.port):
            np.testing.assert_array_equal(call.result().cluster, fitted["dcspc"].labels_)


def test_deadlines(model, images, held):
    with Server(model, port=0) as server, Client(server.address, timeout=0.5) as client:
        with pytest.raises(ServerError, match="did not answer"):
            client.label(images[:1])
        held.set()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(ServerError, match="Cannot reach"):
            Client(f"127.0.0.1:{closed.getsockname()[1]}", timeout=0.5).label(images[:1])


def test_an_endless_feed(client, images, expected):
    labels = itertools.islice(client.feed(itertools.cycle(images[:7])), 70)
    assert [one.cluster[0] for one in labels] == list(expected.cluster[:7]) * 10


def test_a_feeds_own_failure_is_raised(client, images):
    with pytest.raises(IndexError):
        list(client.feed(images[row] for row in (0, 10**6)))


def test_the_asyncio_twin(model, serving, images, expected):
    async def some():
        for image in images[:5]:
            yield image

    async def use(address):
        async with AsyncClient(address) as client:
            both = await asyncio.gather(
                client.label(np.tile(images, (4, 1, 1))), client.embed(images)
            )
            return *both, [one.cluster[0] async for one in client.feed(some())]

    labels, vectors, fed = asyncio.run(use(serving(model)[1]))
    np.testing.assert_array_equal(labels.cluster, np.tile(expected.cluster, 4))
    np.testing.assert_allclose(vectors, expected.embedding, atol=1e-5)
    assert fed == list(expected.cluster[:5])


def test_tls_and_token(model, images, certificate, monkeypatch):
    with Server(model, port=0, token="secret\n", **certificate) as server:
        trusting = {"address": f"grpcs://{server.address}", "tls_ca": certificate["tls_cert"]}
        for token in (None, "wrong"):
            with pytest.raises(AccessError):
                Client(**trusting, token=token).label(images[:1])
        with pytest.raises(ServerError):
            Client(server.address, token="secret", timeout=0.5).label(images[:1])
        monkeypatch.setenv("DCSPC_TOKEN", "secret")
        with Client(**trusting) as client:
            assert len(client.label(images[:2])) == len(list(client.feed(images[:2]))) == 2


def test_a_stream_needs_the_token_too(model, connect, request_for):
    with Server(model, port=0, token="secret") as server:
        call = connect(server.address).AssignStream(iter([request_for([0])]))
        assert call.code().name == "UNAUTHENTICATED"


def test_unsafe_settings_are_refused_before_listening(model, certificate):
    with pytest.raises(InputError, match="--allow-anonymous"):
        Server(model, host="0.0.0.0")
    with pytest.raises(InputError, match="token is empty"):
        Server(model, token="\n")
    with pytest.raises(InputError, match="not a certificate and its key"):
        Server(model, tls_cert=certificate["tls_key"], tls_key=certificate["tls_cert"])


def test_the_environments_token_stays_off_the_open_network(monkeypatch):
    monkeypatch.setenv("DCSPC_TOKEN", "secret")  # a Connection opens nothing until it is told to
    assert not Connection("grpc://labels.example:1", None, None, 1).metadata
    assert Connection("grpcs://labels.example:1", None, None, 1).metadata
