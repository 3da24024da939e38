import numpy as np
import pytest

from dcspc.core.decoding.arrays import with_band_axis
from dcspc.core.errors import ImageError, InputError
from dcspc.core.inputs.reading import Stated
from dcspc.core.sources.reader import open_data


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def prepared(preparation, data):
    pixels, errors = preparation.prepare_all(next(open_data(data).chunks(99)).items)
    assert not any(errors)
    return pixels


@pytest.mark.parametrize("count", [2, 3, 4, 5, 13])
@pytest.mark.parametrize("bands_first", [False, True])
def test_each_band_has_its_own_range(trained_on, count, bands_first):
    plain = noise(20, 16, 16, count)
    data = (plain + 300.0) * np.logspace(-3, 3, count)
    data = data.transpose(0, 3, 1, 2) if bands_first else data
    np.testing.assert_array_equal(prepared(trained_on(data), data), plain)


def test_a_dim_8_bit_band_counts_and_colours_keep_their_hue(trained_on):
    plain = noise(20, 16, 16, 4) // 15 * 15
    dim = plain // np.uint8([1, 1, 1, 15])
    np.testing.assert_array_equal(prepared(trained_on(dim), dim), plain)
    warm = plain[..., :3] // np.uint8([1, 2, 3])
    np.testing.assert_array_equal(prepared(trained_on(warm / 255), warm / 255), warm)


def test_the_layout_is_found_once(trained_on):
    low = noise(5, 13, 8, 32)
    assert trained_on(low).shape == (8, 32, 13)
    np.testing.assert_array_equal(prepared(trained_on(low), low), low.transpose(0, 2, 3, 1))


def test_a_tie_is_refused_and_its_remedies_work(trained_on, tmp_path):
    data = noise(5, 8, 8, 8)
    with pytest.raises(InputError, match="band_axis"):
        open_data(data)
    np.savez(tmp_path / "a.npz", data, band_axis=1)
    for stated in (tmp_path / "a.npz", with_band_axis(data, 1)):
        pixels = prepared(trained_on(stated), stated)
        np.testing.assert_array_equal(pixels, data.transpose(0, 2, 3, 1))


def test_chosen_bands_are_stored_and_can_be_chosen_anew(trained_on):
    data = noise(5, 16, 16, 6)
    preparation = trained_on(data, bands="6,1-2")
    np.testing.assert_array_equal(prepared(preparation, data), data[..., [5, 0, 1]])
    with pytest.raises(ImageError, match="has 5 bands, and the model was trained on 6"):
        preparation.prepare(data[0, ..., :5])
    other = preparation.with_stated(Stated(bands=(2, 3, 4)))
    np.testing.assert_array_equal(prepared(other, data[..., :5]), data[..., 1:4])
    with pytest.raises(InputError, match="takes 3 bands"):
        preparation.with_stated(Stated(bands=(1, 2)))
    with pytest.raises(InputError, match="no band 7"):
        trained_on(data, bands=[7])


@pytest.mark.parametrize("bands", ["0,1", "red", "3-1", "1-999999999", [], [1.5]])
def test_bad_bands_are_named(bands):
    with pytest.raises(InputError, match="Count them from 1"):
        Stated.of(None, bands, None)


def test_a_bare_fourth_channel_is_no_alpha(trained_on):
    four = noise(5, 16, 16, 4)
    colour = trained_on(four[..., :3])
    with pytest.raises(ImageError, match="has 4 bands"):
        colour.prepare(four[0])
    four[..., 3] = 255
    assert trained_on(four) == colour
    np.testing.assert_array_equal(prepared(colour, four), four[..., :3])


def test_an_array_of_stacks_is_named():
    with pytest.raises(InputError, match="stacks over depth or time"):
        open_data(noise(2, 5, 16, 16, 3))


def test_8_bit_bands_do_not_slip_past_deeper_ranges(trained_on):
    plain = noise(5, 16, 16, 2)
    with pytest.raises(ImageError, match="--value-range"):
        trained_on(plain * np.uint16([3, 200])).prepare(plain[0])


def test_a_band_that_is_left_out_may_hold_anything(trained_on):
    data = noise(5, 16, 16, 5) / [1, 1, 1, 1, np.nan]
    np.testing.assert_array_equal(prepared(trained_on(data, bands="1-4"), data), data[..., :4])
