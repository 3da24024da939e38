import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageFile, ImageOps

from dcspc.core.errors import ImageError, InputError
from dcspc.core.inputs.images import Preparation
from dcspc.core.inputs.reading import Stated
from dcspc.core.sources.reader import open_data
from dcspc.core.sources.survey import survey
from dcspc.train.data.inspection import own_preparation

COLOUR = Preparation(height=16, width=16, channels=3)
GREY = Preparation(height=16, width=16, channels=1)


@pytest.fixture(scope="module")
def scene():
    coarse = np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8)
    return Image.fromarray(coarse).resize((96, 64), Image.Resampling.BICUBIC)


def gap(preparation, one, other):
    return np.abs(preparation.prepare(one).astype(int) - preparation.prepare(other)).mean()


def chosen_for(data):
    return survey(open_data(data)).preparation(8, crop=False)


@pytest.mark.parametrize(
    "form", ["PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF", "HEIF", "JPEG2000", "QOI", "TGA", "PCX"]
)
def test_every_format_gives_the_picture(scene, encode, form):
    assert gap(COLOUR, encode(scene, form), scene) < 4


@pytest.mark.parametrize(
    ("mode", "form"), [("P", "PNG"), ("CMYK", "JPEG"), ("CMYK", "TIFF"), ("RGBA", "PNG")]
)
def test_every_colour_mode_gives_the_picture(scene, encode, mode, form):
    assert gap(COLOUR, encode(scene.convert(mode), form), scene) < 4


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize(
    ("tag", "stored_as"),
    [
        (2, "FLIP_LEFT_RIGHT"),
        (3, "ROTATE_180"),
        (5, "TRANSPOSE"),
        (6, "ROTATE_90"),
        (8, "ROTATE_270"),
    ],
)
def test_exif_rotation_is_undone(scene, encode, tag, stored_as, form):
    exif = Image.Exif()
    exif[274] = tag
    stored = encode(scene.transpose(Image.Transpose[stored_as]), form, exif=exif)
    assert gap(COLOUR, stored, scene) < 4


@pytest.mark.parametrize(("ink", "paper"), [(0, 255), (255, 0)])
def test_a_drawing_on_a_clear_ground_stays_visible(images, encode, ink, paper):
    alpha = Image.fromarray(images[0])
    clear = Image.merge("LA", [Image.new("L", alpha.size, ink), alpha])
    assert gap(GREY, encode(clear), ImageOps.invert(alpha) if paper else alpha) < 1


def test_grey_stored_as_rgb_is_grey(images, encode):
    files = [encode(Image.fromarray(image).convert("RGB"), "JPEG") for image in images[:20]]
    assert chosen_for(files).channels == 1


@pytest.mark.parametrize("white", [4095, 65535])
@pytest.mark.parametrize("channels", [1, 3])
def test_deep_tiffs_give_their_8_bit_copy(tmp_path, white, channels):
    shallow = np.random.default_rng(0).integers(0, 256, (6, 8, 8, channels), np.uint8)
    shallow[5] //= 20  # a dark one must stay dark
    paths = [tmp_path / f"{row}.tif" for row in range(6)]
    for path, image in zip(paths, shallow, strict=True):
        tifffile.imwrite(path, np.rint(image.squeeze() * (white / 255)).astype(np.uint16))
    pixels, errors = chosen_for(paths).prepare_all(paths)
    assert not any(errors)
    np.testing.assert_array_equal(pixels, shallow)


@pytest.mark.parametrize(("black", "white"), [(0, 1), (-1, 1), (0, 16), (0, 255)])
@pytest.mark.parametrize("channels_first", [False, True])
def test_float_arrays_give_their_8_bit_copy(images, black, white, channels_first):
    floats = (black + images[:30] / 255 * (white - black))[..., None]
    source = open_data(floats.transpose(0, 3, 1, 2) if channels_first else floats)
    pixels, _ = chosen_for(source).prepare_all(next(source.chunks(30)).items)
    np.testing.assert_array_equal(pixels[..., 0], images[:30])


def test_floats_on_another_scale_are_refused(images):
    preparation = chosen_for(images / 255)
    with pytest.raises(ImageError, match="value-range"):
        preparation.prepare(images[0].astype(float))
    with pytest.raises(ImageError, match="NaN"):
        preparation.prepare(np.full((8, 8), np.nan))
    stated = preparation.with_stated(Stated((0, 255))).prepare(images[0].astype(float))
    np.testing.assert_array_equal(stated[..., 0], images[0])


@pytest.mark.parametrize(
    ("shape", "cause"),
    [((20, 20, 3), "one colour image"), ((5, 3, 8, 3), "both"), ((64,), "not a batch")],
)
def test_an_ambiguous_shape_is_named(shape, cause):
    with pytest.raises(InputError, match=cause):
        open_data(np.zeros(shape, np.uint8))


def test_bad_files_get_their_own_errors(scene, encode, tmp_path):
    items = [b"", b"words", encode(scene)[:300], tmp_path / "gone.png", encode(scene, "SGI"), scene]
    errors = COLOUR.prepare_all(items)[1]
    causes = ["empty", "known format", "damaged", "cannot open", "known format"]
    assert all(cause in error for cause, error in zip(causes, errors, strict=False))
    assert errors[-1] == ""


def test_a_huge_image_is_refused_by_its_header(encode):
    small = encode(np.zeros((4, 4), np.uint8))
    header = b"IHDR" + struct.pack(">II", 30_000, 30_000) + small[24:29]
    with pytest.raises(ImageError, match="larger than the limit"):
        GREY.prepare(small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:])


def test_the_whole_frame_is_kept_unless_cropped():
    wide = np.zeros((16, 64), np.uint8)
    wide[:, :8] = 255
    assert GREY.prepare(wide).max() == 255
    assert GREY.model_copy(update={"crop": True}).prepare(wide).max() == 0


@pytest.mark.parametrize("form", ["PNG", "JPEG", "WEBP"])
@pytest.mark.parametrize(
    "block", [b"junkjunkjunk", b"II*\0\xff\xff\xff\xff", b"MM\0*\0\0\0\x08\xff\xff\x01", b"II"]
)
def test_damaged_exif_costs_nothing(scene, encode, form, block):
    assert gap(COLOUR, encode(scene, form, exif=b"Exif\0\0" + block), encode(scene, form)) == 0


@pytest.mark.parametrize("form", ["PNG", "JPEG", "WEBP", "AVIF", "HEIF"])
def test_no_byte_of_exif_can_cost_the_picture(scene, encode, form):
    exif = Image.Exif()
    exif.update({271: "maker", 282: 72.0, 296: 2, 34665: {36867: "2020:01:01 00:00:00"}})
    content, block = encode(scene, form, exif=exif.tobytes()), exif.tobytes()[6:]
    start = content.index(block)
    for at in range(start, start + len(block)):
        damaged = content[:at] + bytes([content[at] ^ 0xFF]) + content[at + 1 :]
        assert gap(COLOUR, damaged, content) == 0


def test_a_damaged_profile_keeps_the_picture_and_its_rotation(scene, encode):
    exif = Image.Exif()
    exif[274] = 6
    turned = scene.transpose(Image.Transpose.ROTATE_90)
    assert gap(COLOUR, encode(turned, exif=exif, icc_profile=bytes(5_000_000)), scene) == 0


@pytest.mark.parametrize("form", ["JPEG", "TIFF"])
@pytest.mark.parametrize("space", ["sRGB", "LAB", None])
def test_a_profile_that_does_not_fit_is_ignored(scene, encode, form, space):
    profile = (
        ImageCms.ImageCmsProfile(ImageCms.createProfile(space)).tobytes() if space else b"?" * 200
    )
    assert gap(COLOUR, encode(scene.convert("CMYK"), form, icc_profile=profile), scene) < 4


@pytest.mark.parametrize("channels", [2, 3, 4])
def test_a_16_bit_png_keeps_its_low_byte(images, trained_on, channels):
    deep = np.stack([images[:9].astype(np.uint16) + 51_300] * channels, 3)
    if channels != 3:
        deep[..., -1] = 0xFFFF
    files = list(map(imagecodecs.png_encode, deep))
    np.testing.assert_array_equal(trained_on(files).prepare_all(files)[0][..., 0], images[:9])


def test_an_endless_strip_is_its_own_error(encode, images):
    errors = GREY.prepare_all([encode(Image.new("1", (70_000_000, 1))), images[0]])[1]
    assert "pixels a side" in errors[0]
    assert not errors[1]


def test_an_animation_shows_its_first_frame_unless_asked(images, encode, trained_on):
    first, *others = map(Image.fromarray, images[:3])
    file = encode(first, "PNG", save_all=True, append_images=others)
    for frame, wanted in ((None, images[0]), (3, images[2]), ("max", images[:3].max(0))):
        np.testing.assert_array_equal(trained_on(file, frame=frame).prepare(file)[..., 0], wanted)


@pytest.mark.parametrize("bars", [(30, 30, 0, 0), (0, 0, 41, 41), (9, 20, 13, 13), (0, 25, 0, 0)])
@pytest.mark.parametrize("black", [0, 16])
def test_black_bars_are_trimmed_only_where_that_is_stored(scene, encode, bars, black):
    boxed = np.pad(np.asarray(scene), (bars[:2], bars[2:], (0, 0)), constant_values=black)
    trimming = Preparation(height=64, width=96, channels=3, trim=True)
    assert gap(trimming, boxed, scene) == 0
    assert gap(trimming, encode(boxed, "JPEG", quality=85), scene) < 4
    assert gap(COLOUR, boxed, scene) > 15


def test_the_dark_round_an_object_is_no_bar():
    disc = np.uint8(np.hypot(*np.ogrid[-100:100, -100:100]) < 45) * 200
    np.testing.assert_array_equal(
        GREY.model_copy(update={"trim": True}).prepare(disc), GREY.prepare(disc)
    )


def test_a_time_stamp_is_part_of_its_bar(scene):
    boxed = np.pad(np.asarray(scene), ((30, 30), (0, 0), (0, 0)))
    boxed[-20:-12, 5:45:2] = 255
    assert gap(Preparation(height=64, width=96, channels=3, trim=True), boxed, scene) == 0


def test_the_margins_of_small_digits_are_no_bars(images):
    trimmed = GREY.model_copy(update={"trim": True}).prepare_all(list(images))[0]
    assert np.mean((trimmed != GREY.prepare_all(list(images))[0]).any((1, 2, 3))) < 0.05


@pytest.mark.parametrize("container", [False, True])
@pytest.mark.parametrize("size", [(96, 64), (64, 64), (700, 33), (120, 90)])
def test_jpeg_xl_is_read_and_judged_by_its_header(scene, size, container):
    picture = scene.resize(size)
    file = imagecodecs.jpegxl_encode(np.asarray(picture), lossless=True, usecontainer=container)
    assert gap(COLOUR, bytes(file), picture) == 0
    COLOUR.prepare(bytes(file), max_pixels=size[0] * size[1])
    with pytest.raises(ImageError, match="limit"):
        COLOUR.prepare(bytes(file), max_pixels=size[0] * size[1] - 1)


@pytest.mark.parametrize("codec", ["jpegxl", "jpeg2k"])
def test_newer_formats_keep_their_depth_and_are_found_in_folders(
    scene, trained_on, tmp_path, codec
):
    deep = np.asarray(scene).astype(np.uint16) * 16
    for name in ("a.jp2" if codec == "jpeg2k" else "a.jxl", "no-extension"):
        options = {"level": 0} if codec == "jpeg2k" else {"lossless": True}
        (tmp_path / name).write_bytes(getattr(imagecodecs, f"{codec}_encode")(deep, **options))
    assert len(open_data(tmp_path)) == 2
    assert trained_on(tmp_path) == trained_on([deep, deep])
    assert gap(trained_on(tmp_path), tmp_path / "no-extension", deep) == 0


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("host_loads_truncated", [False, True])
def test_a_jpeg_may_end_a_little_early(
    scene, encode, monkeypatch, mode, progressive, host_loads_truncated
):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", host_loads_truncated)
    (exif := Image.Exif())[0x112] = 6
    exif[0x10E] = b"\xff\xd9"  # as the end of a thumbnail
    file = encode(
        scene.resize((640, 480)).convert(mode), "JPEG", progressive=progressive, exif=exif
    )
    assert gap(COLOUR, file, file[:-2]) == gap(COLOUR, file, file + b"a phone's video") == 0
    for early in (file[:-150], file[:-150] + bytes(4000)):
        assert gap(COLOUR, file, early) < 1
    half = file[: len(file) // 2]
    for cut in (half, half + bytes(len(half)), file[:700]):
        with pytest.raises(ImageError):
            COLOUR.prepare(cut)


@pytest.mark.parametrize("opacity", [1, 0.38])
@pytest.mark.parametrize("ink", [0, 30, 120, 227, 255])
@pytest.mark.parametrize("paper", [0, 255])
def test_an_icon_in_any_ink_looks_like_the_training_images(images, trained_on, paper, ink, opacity):
    def on_paper(coverage):
        return 255 - coverage if paper else coverage

    padded = np.pad(images[:20], [(0, 0), (2, 2), (2, 2)])
    icon = Image.fromarray(
        np.dstack([np.full_like(padded[0], ink)] * 3 + [np.uint8(opacity * padded[0])])
    )
    pixels = trained_on(on_paper(padded)).prepare(icon)[..., 0]
    assert np.abs(pixels.astype(int) - on_paper(padded[0])).max() <= 36


def test_a_pile_of_icons_has_one_background_and_a_cut_out_is_never_inverted(images, trained_on):
    def icon(ink):
        return Image.fromarray(np.dstack([np.full_like(images[0], ink)] * 3 + [images[0]]))

    model = trained_on([icon(0), icon(255), icon(0)])
    assert gap(model, icon(0), icon(255)) <= 1
    shades = images[1]
    cut_out = Image.fromarray(np.dstack([shades] * 3 + [255 * np.uint8(images[0] > 0)]))
    np.testing.assert_array_equal(model.prepare(cut_out)[..., 0], np.where(images[0], shades, 255))


@pytest.mark.parametrize("as_files", [False, True])
def test_one_colour_image_among_many_counts(encode, as_files):
    pile = np.random.default_rng(0).integers(0, 256, (1200, 6, 6, 1), np.uint8).repeat(3, 3)

    def channels():
        return chosen_for(list(map(encode, pile)) if as_files else pile).channels

    assert channels() == 1
    pile[1, ..., 0] = 0
    assert channels() == 3


@pytest.mark.parametrize(
    ("shape", "size", "wanted"),
    [
        ((28, 1400), None, (16, 64)),
        ((1400, 8), None, (64, 8)),
        ((28, 1400), 40, (16, 40)),
        ((60, 80), None, (24, 32)),
    ],
)
def test_a_strip_keeps_its_short_side(shape, size, wanted):
    seen = survey(open_data(np.random.default_rng(0).integers(0, 256, (3, *shape), np.uint8)))
    assert own_preparation(seen, size, crop=False).shape[:2] == wanted


def test_a_small_file_of_a_newer_format_cannot_ask_for_much(encode):
    def xl(*shape, **options):
        return bytes(imagecodecs.jpegxl_encode(np.zeros(shape, np.uint8), lossless=True, **options))

    def box(kind, content):
        return (8 + len(content)).to_bytes(4) + kind + content

    large = xl(300, 300)
    start = box(b"JXL ", b"\r\n\x87\n") + box(b"ftyp", b"jxl \0\0\0\0jxl ")
    split = start + box(b"jxlp", bytes(4) + large[:2]) + box(b"jxlp", b"\x80\0\0\1" + large[2:])
    tiles = encode(np.zeros((32, 32), np.uint8), "JPEG2000", tile_size=(2, 2), num_resolutions=1)
    assert not any(GREY.prepare_all([split, tiles])[1])
    for file in (split, xl(9, 100, 100, planar=True, photometric="gray"), tiles):
        with pytest.raises(ImageError, match="limit"):
            GREY.prepare(file, max_pixels=10_000)
    with pytest.raises(ImageError, match="only frame 1"):
        GREY.with_stated(Stated(frame="2")).prepare(xl(2, 16, 16, 3))
