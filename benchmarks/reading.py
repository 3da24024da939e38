"""Ways of reading for a pretrained encoder: black bars, and images of many bands."""

import numpy as np
from common import TINY, WORK, arguments, load, new_estimator, print_table
from PIL import Image, ImageOps
from sklearn.decomposition import PCA

from dcspc.core.annotations.scores import score
from dcspc.train.networks.encoder_files import DEFAULT_NAME

COUNT, SIDE = 300, 16 if TINY else 112
SETS = ("flowers", "piles/eurosat", "piles/blood-cells")
SCREENS = (16 / 9, 9 / 16, 1, 21 / 9)


def accuracy(images, classes, seed, **settings):
    estimator = new_estimator("auto", len(set(classes)), random_state=seed, **settings)
    return score(classes, estimator.fit(images).labels_).acc


def letterboxed(path, row, random):
    """Centred on a black screen of another shape, and saved as JPEG again."""
    image, shape = Image.open(path).convert("RGB"), random.choice(SCREENS)
    screen = (
        max(image.width, round(image.height * shape)),
        max(image.height, round(image.width / shape)),
    )
    ImageOps.pad(image, screen, color="black").save(
        target := WORK / "bars" / f"{row}.jpg", quality=85
    )
    return str(target)


def bars(data, seeds):
    (WORK / "bars").mkdir(exist_ok=True)
    rows = []
    for seed in seeds:
        random = np.random.default_rng(seed)
        paths, classes = load(data, "flowers")
        order = random.permutation(len(paths))
        plain, classes = paths[order].tolist(), classes[order]
        half = [letterboxed(one, row, random) if row % 2 else one for row, one in enumerate(plain)]
        rows.append([seed, *(accuracy(one, classes, seed) for one in (plain, half))])
    rows.append(["mean", *np.mean([row[1:] for row in rows], 0).tolist()])
    print_table(["Seed", "Plain", "Half letterboxed"], rows)


def pictures_of(data, name, random):
    paths, classes = load(data, name)
    rows = random.permutation(len(paths))[:COUNT]
    pictures = [Image.open(path).convert("RGB").resize((SIDE, SIDE)) for path in paths[rows]]
    return np.float32(pictures), classes[rows]


def spectrum(colour, classes, random):
    """Nine overlapping, noisy mixtures of red, green and blue."""
    weights = np.exp(-((np.linspace(2, 0, 9) - np.arange(3)[:, None]) ** 2))
    return colour @ (weights / weights.sum(0)) + random.normal(0, 2, (*colour.shape[:3], 9))


def stains(colour, classes, random):
    """Five bands, each another grey picture of the class."""
    bands = np.empty((*colour.shape[:3], 5), np.float32)
    for rows in (np.flatnonzero(classes == one) for one in np.unique(classes)):
        for band in range(5):
            bands[rows, ..., band] = colour[random.permutation(rows)].mean(3)
    return bands


def one_foreign(colour, classes, random):
    """The picture, and a fourth band that has nothing to do with its class."""
    return np.concatenate([colour, random.permutation(colour).mean(3, keepdims=True)], 3)


def projected(bands):
    """The first three principal components of the standardised bands, each stretched."""
    pixels = bands.reshape(-1, bands.shape[3])
    pixels = (pixels - pixels.mean(0)) / pixels.std(0)
    three = PCA(3).fit(pixels[::50]).transform(pixels)
    three *= np.sign(three.T @ pixels.mean(1))  # bright stays bright
    low, high = np.quantile(three[::50], [0.001, 0.999], axis=0)
    scaled = np.clip(255 * (three - low) / (high - low), 0, 255)
    return scaled.astype(np.uint8).reshape(*bands.shape[:3], 3)


def bands(data, seeds):
    """No set in DATA has bands, so each pile is put together from real pictures."""
    rows, settings = [], {"encoder": "cae" if TINY else DEFAULT_NAME, "size": SIDE}
    for make in (spectrum, stains, one_foreign):
        for name in SETS[: 1 if TINY else None]:
            found = []
            for seed in seeds:
                random = np.random.default_rng(seed)
                colour, classes = pictures_of(data, name, random)
                pile = make(colour, classes, random)
                found.append(
                    [accuracy(one, classes, seed, **settings) for one in (pile, projected(pile))]
                )
            rows.append([make.__name__, name, *np.mean(found, 0).tolist()])
    rows.append(["mean", "", *np.mean([row[2:] for row in rows], 0).tolist()])
    print_table(["Bands", "Pictures", "In threes", "Projected"], rows)


def main():
    parts = {part.__name__: part for part in (bars, bands)}
    options = arguments(__doc__, parts, seeds=[0, 1, 2])
    for part in options.only:
        parts[part](options.data, options.seeds)


if __name__ == "__main__":
    main()
