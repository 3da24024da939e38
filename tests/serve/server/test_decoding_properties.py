"""Whatever a request holds, it gives one row an image or a clear refusal."""

import struct
from math import prod

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcspc.core.errors import InputError
from dcspc.protos import inference_pb2
from dcspc.protos import labeler_pb2 as pb
from dcspc.serve import Limits
from dcspc.serve.server.inference_inputs import unpack_inputs
from dcspc.serve.wire.messages import unpack_input

sizes = st.integers(0, 5) | st.just(2**32 - 1)


def rows_or_refusal(labeler, unpack):
    try:
        items = unpack()
    except InputError:
        return None
    return len(labeler.intake.prepare_all(items)[1])


@given(shape=st.tuples(sizes, sizes, sizes, sizes), extra=st.sampled_from([0, 0, 1]))
def test_pixels(labeler, shape, extra):
    data = bytes(min(prod(shape), 999) + extra)
    fields = dict(zip(("count", "height", "width", "channels"), shape, strict=True))
    views = [pb.Images(pixels=pb.Pixels(data=data, **fields))]
    is_sound = len(data) == prod(shape) and min(shape[1:]) > 0
    rows = rows_or_refusal(
        labeler, lambda: unpack_input(pb.AssignRequest(views=views), labeler.intake, Limits())
    )
    assert rows == (shape[0] if is_sound else None)


@given(
    datatype=st.sampled_from(["UINT8", "INT16", "BYTES", "FP32"]),
    shape=st.lists(sizes | st.just(-1), max_size=5),
    raw=st.lists(st.binary(max_size=12), max_size=2),
)
def test_tensors(labeler, datatype, shape, raw):
    request = inference_pb2.ModelInferRequest(raw_input_contents=raw)
    request.inputs.add(datatype=datatype, shape=shape)
    assert rows_or_refusal(labeler, lambda: unpack_inputs(request, labeler.intake, Limits())) in (
        None,
        *shape[:1],
    )


@given(files=st.lists(st.binary(max_size=20), min_size=1), cut=st.integers(0, 3))
def test_length_prefixed_files(labeler, files, cut):
    raw = b"".join(struct.pack("<I", len(file)) + file for file in files)
    request = inference_pb2.ModelInferRequest(raw_input_contents=[raw[: len(raw) - cut]])
    request.inputs.add(datatype="BYTES", shape=[len(files)])
    try:
        unpacked = unpack_inputs(request, labeler.intake, Limits())
    except InputError:
        unpacked = None
    assert unpacked == (None if cut else files)


@given(
    form=st.sampled_from(["PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF"]),
    at=st.integers(0),
    byte=st.integers(0, 255),
)
def test_a_damaged_file_spoils_only_its_own_row(labeler, images, expected, encode, form, at, byte):
    damaged = bytearray(encode(images[0], form))
    damaged[at % len(damaged)] = byte
    pixels, errors = labeler.intake.prepare_all([bytes(damaged), images[1]], max_pixels=10**5)
    labels = labeler.label_prepared(pixels, ["0", "1"], errors, False, False)
    assert (labels.cluster[0] == -1) == bool(errors[0])
    assert labels.cluster[1] == expected.cluster[1]


@pytest.mark.parametrize(
    ("datatype", "field", "fits", "too_large"),
    [
        ("UINT8", "uint_contents", 255, 256),
        ("UINT16", "uint_contents", 65_535, 65_536),
        ("INT16", "int_contents", -32_768, 32_768),
    ],
)
def test_typed_pixels(labeler, datatype, field, fits, too_large):
    def unpacked(value):
        request = inference_pb2.ModelInferRequest()
        request.inputs.add(datatype=datatype, shape=[1, 1, 2], contents={field: [7, value]})
        return unpack_inputs(request, labeler.intake, Limits())

    assert unpacked(fits).ravel().tolist() == [7, fits]
    with pytest.raises(InputError, match="outside its type"):
        unpacked(too_large)
