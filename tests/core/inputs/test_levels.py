import numpy as np
import pytest
from PIL import Image

from dcspc.core.errors import ImageError, InputError
from dcspc.core.inputs.images import Preparation
from dcspc.core.inputs.reading import Stated

RELEASED = Preparation(height=32, width=32, channels=1)


@pytest.fixture(scope="module")
def plain(images):
    return np.kron(images[:40], np.ones((4, 4), np.uint8))


def scaled(plain, black, white, kind):
    values = black + plain / 255 * (white - black)
    return (values if kind[0] == "f" else values.round()).astype(kind)


def assert_gives(preparation, data, plain, but=0):
    pixels, errors = preparation.prepare_all(list(data))
    assert not any(errors)
    assert np.mean(np.abs(pixels[..., 0].astype(int) - plain) > 1) <= but


@pytest.mark.parametrize("kind", ["u1", "u2", ">u2", "i2", "u4", "i8", "f4", "f8"])
def test_a_stated_range_holds_for_every_type(plain, trained_on, kind):
    data, wanted = (plain // 3 + 100).astype(kind), plain // 3 * 3
    assert_gives(trained_on(data, (100, 185)), data, wanted)
    for model in (trained_on(plain), trained_on(plain / 255), RELEASED):
        assert_gives(model.with_stated(Stated((100, 185))), data, wanted)


def test_a_stated_range_leaves_alone_the_types_that_it_cannot_mean(plain, trained_on):
    mixed = [plain[0] / 255, plain[1], plain[2] * np.uint16(257)]
    assert_gives(trained_on(mixed, (0, 1)), mixed, plain[:3])
    assert_gives(RELEASED.with_stated(Stated((0, 4095))), plain, plain)


@pytest.mark.parametrize(
    ("black", "white", "kind"),
    [
        (51_300, 52_200, "u2"),
        (0, 4095, "u2"),
        (0, 16_383, "u2"),
        (-1024, 3071, "i2"),
        (-2, 2.444, "f4"),
        (-0.42, 2.82, "f4"),
        (293.1, 293.9, "f4"),
        (0, 1e-6, "f8"),
        (10**9, 10**9 + 1000, "i8"),
    ],
)
def test_training_finds_the_range(plain, trained_on, black, white, kind):
    data = scaled(plain, black, white, kind)
    assert_gives(trained_on(data), data, plain)


@pytest.mark.parametrize(("black", "white"), [(0, 4095), (30_000, 31_000)])
@pytest.mark.parametrize(
    "where", [np.s_[:, 0, 0], np.s_[:, 5::11, 9::13], np.s_[:, :, 7], np.s_[3]]
)
@pytest.mark.parametrize("value", [0, 60_000, 65_535])
def test_stuck_pixels_and_one_ruined_image_have_no_say(
    plain, trained_on, black, white, where, value
):
    clean = scaled(plain, black, white, "u2")
    data = clean.copy()
    data[where] = value
    preparation = trained_on(data)
    assert_gives(preparation, clean, plain)
    assert_gives(preparation, data[4:], plain[4:], but=0.04)


@pytest.mark.parametrize(
    ("kind", "mark"), [("i2", -32768), ("f4", -9999), ("i2", 32767), ("f4", -3.4e38)]
)
def test_a_mark_for_no_data_has_no_say(plain, trained_on, kind, mark):
    data, wanted = scaled(plain, 200, 1220, kind), plain.copy()
    data[::2, :20], wanted[::2, :20] = mark, 255 * (mark > 0)
    assert_gives(trained_on(data), data, wanted)


def test_thin_lines_are_not_stuck_pixels(trained_on):
    lines = np.stack([np.eye(64, k=shift, dtype=np.uint16) for shift in range(12)])
    assert_gives(trained_on(lines * 700 + 5000), lines * 700 + 5000, lines * 255)


@pytest.mark.parametrize(
    ("trained", "given", "effect"),
    [
        ((0, 255, "u1"), (51_300, 52_200, "u2"), "flat"),
        ((0, 65_535, "u2"), (0, 4095, "u2"), "flat"),
        ((0, 255, "f4"), (0, 1, "f4"), "flat"),
        ((0, 4095, "u2"), (0, 65_535, "u2"), "clip"),
        ((0, 4095, "u2"), (0, 16_383, "u2"), "clip"),
        ((0, 1, "f4"), (-1, 1, "f4"), "clip"),
        ((51_300, 52_200, "u2"), (30_000, 31_000, "u2"), "clip"),
        ((-2, 2.4, "f4"), (0, 1, "f4"), "flat"),
        ((-1, 1, "f4"), (0, 1, "f4"), "flat"),
        ((-2, 2.4, "f4"), (0, 255, "f4"), "clip"),
    ],
)
def test_another_scale_is_an_error_until_it_is_stated(plain, trained_on, trained, given, effect):
    preparation, data = trained_on(scaled(plain, *trained)), scaled(plain, *given)
    assert all(
        effect in one and "--value-range" in one for one in preparation.prepare_all(list(data))[1]
    )
    assert_gives(preparation.with_stated(Stated(given[:2])), data, plain)


def test_a_stuck_pixel_does_not_hide_a_flat_image(plain, trained_on):
    image = scaled(plain[0], 0, 4095, "u2")
    image[0, 0] = 65_535
    for model in (trained_on(plain), RELEASED):
        with pytest.raises(ImageError, match="--value-range"):
            model.prepare(image)


def test_blank_dim_and_glinting_images_are_labelled(plain, trained_on):
    data = scaled(plain, 0, 4095, "u2")
    glint = data[0].copy()
    glint[:5, :5] = 9000
    assert not any(trained_on(data).prepare_all([data[0] * 0, data[0] // 6, glint])[1])


def test_a_window_is_meant_to_clip(plain, trained_on):
    slices = scaled(plain, -1000, 1000, "i2")
    wanted = np.clip((slices + 160) / 400 * 255, 0, 255).round()
    assert_gives(trained_on(slices, (-160, 240)), slices, wanted)
    assert_gives(RELEASED.with_stated(Stated((-160, 240))), slices, wanted)


@pytest.mark.parametrize("where", [np.s_[:, :3], np.s_[::9, :8, :8], np.s_[:4]])
def test_dead_areas_and_dropped_frames_have_no_say(plain, trained_on, where):
    clean = scaled(plain, 29_000, 29_600, "u2")
    data = clean.copy()
    data[where] = 0
    assert_gives(trained_on(data), clean, plain)


def test_a_plain_shape_on_noise_is_the_picture(trained_on):
    data = np.random.default_rng(0).normal(100, 3, (12, 32, 32)).astype(np.uint16)
    data[:, 8:20, 8:20] = 3000
    assert trained_on(data).prepare(data[0])[:8].max() < 16


def test_training_refuses_none_of_its_own_images(plain, trained_on):
    fading = plain / 255 * np.linspace(0.1, 5, 40)[:, None, None]
    slices = scaled(plain, -1000, 1000, "i2")
    slices[0] = -1000
    for data, stated in (
        (fading, None),
        (slices, (0, 255)),
        (scaled(plain, 0, 4095, "u2"), (0, 1023)),
    ):
        assert not any(trained_on(data, stated).prepare_all(list(data))[1])
    with pytest.raises(InputError, match="would clip nearly all"):
        trained_on(plain * 1.0, (0, 1))


def test_a_blank_training_frame_does_not_let_other_scales_in(plain, trained_on):
    data = scaled(plain, 0, 65_535, "u2")
    data[0] = plain[0] // 100
    errors = trained_on(data).prepare_all([data[0], plain[1].astype(np.uint16)])[1]
    assert list(map(bool, errors)) == [False, True]


def test_small_whole_numbers_are_not_black(plain, trained_on):
    mask = plain > 127
    signs = np.where(mask, 1, -1).astype(np.int8)
    for model in (trained_on(signs), RELEASED.with_stated(Stated((-1, 1)))):
        assert_gives(model, signs, mask * 255)
    assert_gives(
        trained_on(mask * 1.0), [*mask.astype(np.uint8), plain[0]], [*mask * 255, plain[0]]
    )
    counts = np.rint(plain / 255 * 16)
    assert_gives(trained_on(counts, (0, 16)), counts.astype(np.uint8), plain)


def test_a_released_model_keeps_dull_16_bit_images(plain):
    assert not any(RELEASED.prepare_all(list(scaled(plain, 0, 6000, "u2")))[1])


@pytest.mark.parametrize("top", [1, 3, 16, 20])
def test_masks_and_counts_in_8_bits(plain, trained_on, encode, top):
    masks = np.uint8(np.rint(plain / 255 * top))
    wanted, model = np.rint(masks / top * 255), trained_on(plain)
    for data in (masks[..., None], list(map(encode, masks)), [encode(np.dstack([masks[0]] * 3))]):
        assert all("--value-range" in error for error in model.prepare_all(data)[1])
    assert_gives(model.with_stated(Stated((0, top))), masks, wanted)
    assert_gives(trained_on(masks), masks, wanted)


def test_masks_of_1_and_of_255_are_alike_in_one_pile(plain, trained_on):
    masks = np.uint8(plain > 127)
    mixed = np.concatenate([masks[:20], 255 * masks[20:]])
    assert_gives(trained_on(mixed), mixed, 255 * masks)
    assert_gives(trained_on(masks), mixed, 255 * masks)


def test_blank_and_dark_photographs_are_no_masks(plain, trained_on, encode):
    dark = plain[0] // 30
    assert not any(trained_on(plain).prepare_all([dark * 0, dark * 0 + 1, encode(dark, "JPEG")])[1])
    assert_gives(trained_on([*plain, dark]), [dark], dark)


@pytest.mark.parametrize("bits", [10, 12, 14, 15])
def test_a_sensors_depth_is_not_guessed(plain, trained_on, bits):
    deep, model = scaled(plain, 0, 2**bits - 1, "u2"), trained_on(plain)
    assert all("--value-range" in error for error in model.prepare_all(list(deep))[1])
    assert_gives(model.with_stated(Stated((0, 2**bits - 1))), deep, plain)
    assert_gives(model, np.uint16(plain // 4) * 257, plain // 4)


def test_nan_marks_no_data(plain, trained_on):
    tiles = scaled(plain, 0, 1, "f4")
    tiles[:, :2, :3] = np.nan
    assert_gives(trained_on(tiles), tiles, plain)
    assert_gives(trained_on(plain).with_stated(Stated((0, 1))), tiles, plain)
    tiles[0, :20] = np.nan
    with pytest.raises(ImageError, match="NaN in over half"):
        trained_on(tiles).prepare(tiles[0])


def test_thin_lines_opaque_alpha_and_voids_leave_a_mask_a_mask(plain, trained_on):
    lines = np.zeros((1100, 1100), np.uint8)
    lines[::50] = 1
    assert trained_on([Image.fromarray(lines)]).prepare(lines).max() == 255
    masks = np.uint8(plain > 127)
    with pytest.raises(ImageError, match="--value-range"):
        trained_on(plain).prepare(Image.fromarray(masks[0]).convert("RGBA"))
    masks[:, :2] = 255
    plain_model, wanted = trained_on(plain), 255 * np.uint8(masks > 0)
    for data in (masks[..., None], list(map(Image.fromarray, masks))):
        assert all("--value-range" in error for error in plain_model.prepare_all(data)[1])
    for model in (
        trained_on(masks),
        trained_on(masks, (0, 1)),
        plain_model.with_stated(Stated((0, 1))),
    ):
        assert_gives(model, masks, wanted)
