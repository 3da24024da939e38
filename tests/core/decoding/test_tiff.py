import io

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from dcspc.core.errors import ImageError, InputError
from dcspc.core.inputs.images import Preparation
from dcspc.core.inputs.reading import Reading

COLOUR = Preparation(height=24, width=40, channels=3, reading=Reading())
GREY = {"photometric": "minisblack"}


@pytest.fixture(scope="module")
def scene():
    coarse = np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8)
    picture = np.array(Image.fromarray(coarse).resize((40, 24), Image.Resampling.BICUBIC))
    picture[:2, :2], picture[-2:, -2:] = 0, 255
    return picture


@pytest.fixture(scope="module")
def stack(scene):
    """(6, H, W)."""
    return np.concatenate([scene, scene[::-1]], 2).transpose(2, 0, 1)


@pytest.fixture
def read(trained_on):
    return lambda file, **stated: trained_on([file], **stated).prepare(file).squeeze()


@pytest.mark.parametrize("planar", ["contig", "separate"])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("kind", "black", "step"),
    [
        ("u1", 0, 1),
        ("i1", -128, 1),
        ("u2", 0, 257),
        ("i2", -1000, 9),
        ("u4", 4e9, 1),
        ("f2", 0, 1 / 255),
        ("f4", 0, 1 / 255),
        ("f8", -3e-9, 1e-11),
    ],
)
def test_every_type_order_and_layout(scene, tiff, read, kind, black, step, order, planar):
    values = (scene * float(step) + black).astype(kind)
    values = values.transpose(2, 0, 1) if planar == "separate" else values
    file = tiff(values, photometric="rgb", planarconfig=planar, byteorder=order)
    np.testing.assert_array_equal(read(file), scene)


@pytest.mark.parametrize(
    "name", ["lzw", "zlib", "packbits", "zstd", "lzma", "png", "jpeg2000", "webp", "jpeg", "lerc"]
)
@pytest.mark.parametrize("options", [{}, {"tile": (16, 16), "bigtiff": True}])
def test_every_compression(scene, tiff, name, options):
    file = tiff(scene, compression=name, **options)
    assert np.abs(COLOUR.prepare(file).astype(int) - scene).mean() < 5


@pytest.mark.parametrize("mode", ["1", "L", "P", "LA", "RGBA", "CMYK", "YCbCr", "LAB"])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_what_pillow_writes(scene, encode, mode, compression):
    image = Image.fromarray(scene).convert(mode)
    file = encode(image, "TIFF", compression="group4" if mode == "1" else compression)
    assert np.abs(COLOUR.prepare(file).astype(int) - COLOUR.prepare(image)).max() <= 2


@pytest.mark.parametrize("tag", range(1, 9))
def test_orientation_by_path_bytes_and_pillow(scene, tiff, tmp_path, tag):
    stored = scene.swapaxes(0, 1) if tag > 4 else scene
    image = Image.fromarray(stored)
    image.getexif()[274] = tag
    path = tmp_path / "turned.tif"
    path.write_bytes(tiff(stored, extratags=[(274, "H", 1, tag, True)]))
    with Image.open(path) as opened:
        for item in (path, path.read_bytes(), opened):
            np.testing.assert_array_equal(COLOUR.prepare(item), ImageOps.exif_transpose(image))


@pytest.mark.parametrize(("kind", "white"), [("u1", 255), ("u2", 65535), ("f4", 1), ("?", 1)])
def test_white_is_zero(scene, tiff, read, kind, white):
    grey = (scene[..., 0] > 127) * np.uint8(255) if kind == "?" else scene[..., 0]
    stored = ((255 - grey) * (white / 255)).astype(kind)
    np.testing.assert_array_equal(read(tiff(stored, photometric="miniswhite")), grey)


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "metadata": {"axes": "CYX"}},
        {"ome": True, "metadata": {"axes": "CYX"}, **GREY},
        {"metadata": {"axes": "CYX"}, **GREY},
        {"planarconfig": "separate", **GREY},
    ],
)
@pytest.mark.parametrize("count", [2, 3, 4, 6])
def test_channels_are_bands(stack, tiff, read, options, count):
    file = tiff(stack[:count] * np.uint16(257), **options)
    np.testing.assert_array_equal(read(file), stack[:count].transpose(1, 2, 0))


@pytest.mark.parametrize("options", [{"planarconfig": "contig"}, {}])
def test_bands_last(stack, tiff, read, options):
    bands = stack.transpose(1, 2, 0)
    np.testing.assert_array_equal(read(tiff(bands, **GREY, **options)), bands)


def test_a_fourth_channel_is_alpha_only_where_the_file_says_so(stack, tiff, read):
    four = stack[:4].transpose(1, 2, 0)
    as_alpha = COLOUR.prepare(Image.fromarray(four))
    for values in (four, four * np.uint16(257)):
        clear, extra = (
            tiff(values, photometric="rgb", extrasamples=[kind])
            for kind in ("unassalpha", "unspecified")
        )
        np.testing.assert_array_equal(read(clear), as_alpha)
        np.testing.assert_array_equal(read(extra), four)
        np.testing.assert_array_equal(read(clear, bands="1-4"), four)
    premultiplied = np.asarray(Image.fromarray(four).convert("RGBa"))
    file = tiff(premultiplied, photometric="rgb", extrasamples=["assocalpha"])
    assert np.abs(read(file).astype(int) - as_alpha).max() <= 2


def pages(*images, **options):
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        for image in images:
            writer.write(image, **options)
    return file.getvalue()


def test_a_stack_is_refused_until_a_frame_is_chosen(stack, tiff, read):
    files = {
        "6 depths": tiff(stack, imagej=True, metadata={"axes": "ZYX"}),
        "6 times": tiff(stack, ome=True, metadata={"axes": "TYX"}),
        "6 pages": tiff(stack),
        "of 6 pages": pages(*stack),
        "stack of 6 pages": pages(*stack, metadata=None, compression="lzw"),
    }
    wanted = {2: stack[1], "middle": stack[3], "max": stack.max(0), "mean": stack.mean(0).round()}
    for cause, file in files.items():
        with pytest.raises(InputError, match=f"{cause}.*--frame"):
            read(file)
        with pytest.raises(InputError, match="no frame 7"):
            read(file, frame=7)
        for frame, image in wanted.items():
            np.testing.assert_array_equal(read(file, frame=frame), image)
        if "pages" in cause:
            np.testing.assert_array_equal(read(file, frame="bands"), stack.transpose(1, 2, 0))


def test_a_hyperstack_keeps_its_channels(stack, tiff, read):
    whole = np.stack([stack, 255 - stack]).reshape(2, 3, 2, 24, 40)
    file = tiff(whole, imagej=True, metadata={"axes": "TZCYX"})
    with pytest.raises(InputError, match="2 times by 3 depths"):
        read(file, frame=2)
    np.testing.assert_array_equal(read(file, frame="2,max"), whole[1].max(0).transpose(1, 2, 0))


def test_pages_of_several_sizes_and_thumbnails(scene, read):
    np.testing.assert_array_equal(read(pages(scene, scene[::4, ::4], metadata=None)), scene)
    file = pages(scene, scene[:20], scene[::-1], metadata=None)
    np.testing.assert_array_equal(read(file, frame=2), scene[:20])
    with pytest.raises(InputError, match="cannot be combined"):
        read(file, frame="max")


def test_a_file_that_metadata_names_is_not_opened(stack, tiff, read, tmp_path):
    (tmp_path / "other.tif").write_bytes(tiff(stack[1]))
    planes = f'<TiffData FirstC="0" IFD="0" PlaneCount="1"/><TiffData FirstC="1" IFD="0" PlaneCount="1"><UUID FileName="{tmp_path}/other.tif">urn:uuid:2</UUID></TiffData>'  # noqa: E501
    sizes = 'SizeX="40" SizeY="24" SizeC="2" SizeZ="1" SizeT="1" Type="uint8"'
    pixels = f'<Pixels DimensionOrder="XYCZT" {sizes}>{planes}</Pixels>'
    text = f'<?xml version="1.0"?><OME UUID="urn:uuid:1"><Image>{pixels}</Image></OME>'
    (path := tmp_path / "a.ome.tif").write_bytes(tiff(stack[0], description=text, metadata=None))
    assert tifffile.imread(path).shape == (2, 24, 40)
    np.testing.assert_array_equal(read(path), stack[0])


@pytest.mark.parametrize("compression", [None, "lzw", "jpeg"])
def test_a_cut_file_is_an_error(scene, tiff, compression):
    with pytest.raises(ImageError, match="damaged"):
        COLOUR.prepare(tiff(scene, compression=compression)[:-200])


def test_limits_and_odd_samples_are_named(scene, stack, tiff):
    with pytest.raises(ImageError, match="limit of 900 pixels"):
        COLOUR.prepare(tiff(scene), max_pixels=900)
    with pytest.raises(ImageError, match="limit of 8,000 bytes"):
        COLOUR.prepare(tiff(stack.astype("f8"), planarconfig="separate", **GREY), max_pixels=1000)
    with pytest.raises(ImageError, match="complex64"):
        COLOUR.prepare(tiff(stack[0].astype("c8")))


def test_an_opened_file_is_read_whole(stack, tiff, read, tmp_path):
    (path := tmp_path / "a.tif").write_bytes(tiff(stack, imagej=True, metadata={"axes": "CYX"}))
    with Image.open(path) as opened:
        np.testing.assert_array_equal(read(opened), stack.transpose(1, 2, 0))


@pytest.mark.parametrize("mode", ["LA", "P", "RGBA"])
def test_no_damage_to_a_header_ends_a_job(scene, encode, mode):
    file = encode(Image.fromarray(scene[:6, :6]).convert(mode), "TIFF")
    damaged = [
        file[:at] + bytes([byte]) + file[at + 1 :] for at in range(160) for byte in (0, 1, 3)
    ]
    errors = COLOUR.prepare_all(damaged, max_pixels=10**5)[1]
    assert 0 < sum(map(bool, errors)) < len(errors)
