"""The data sets that have a name, and seeded stand-ins for those that must be downloaded."""

import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import settings
from . import cache, car_t, discharge
from .dataset import Dataset, with_duplicates_grouped
from .features import from_pictures, image_features


def _bundled(name: str) -> Dataset:
    from sklearn import datasets  # Slow to import, and the other sets do without it.

    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    if name == "linnerud":  # It has no classes.
        return Dataset(bunch.data)
    return Dataset(bunch.data, bunch.target_names[bunch.target])


def _iris_2() -> Dataset:
    iris = _bundled("iris")
    keep = iris.y != "setosa"
    return Dataset(iris.X[keep].reset_index(drop=True), np.asarray(iris.y)[keep])


def _heart() -> Dataset:
    table = pd.read_csv(settings.SHIPPED_DATA / "heart.csv")
    labels = table.pop("diagnosis").to_numpy(str)
    return Dataset(table, labels)


def _boston() -> Dataset:
    note = "Column B encodes race: use this table only to repeat published results."
    return Dataset(pd.read_csv(settings.SHIPPED_DATA / "boston.csv"), notes=[note])


def _eeg_rows(recordings: dict[str, np.ndarray]) -> Dataset:
    """Cut each recording, named as ``S001`` is, into 23 rows of 178 samples."""
    rows = np.array([samples[: 23 * 178] for samples in recordings.values()], float)
    X = pd.DataFrame(rows.reshape(-1, 178), columns=[f"sample_{i}" for i in range(178)])
    names = np.repeat(list(recordings), 23)
    first_letters = names.astype("U1")
    return Dataset(X=X, y=first_letters, groups=names)


def _epilepsy() -> Dataset:
    (path,) = cache.files("epilepsy/", "epilepsy")
    with zipfile.ZipFile(path) as archive:
        names = sorted(name for name in archive.namelist() if name.lower().endswith(".txt"))
        texts = {PurePosixPath(name).stem: archive.read(name) for name in names}
    return _eeg_rows({name: np.fromstring(text, int, sep=" ") for name, text in texts.items()})


def _photographs(name: str, prefix: str, features: str) -> Dataset:
    manifest = cache.manifest(prefix)
    data = from_pictures(cache.files(prefix, name), features=features)
    groups = manifest["group"].where(manifest["group"] != "", manifest["path"])
    return replace(data, y=manifest["label"].to_numpy(str), groups=groups.to_numpy(str))


READERS: dict[str, Callable[[], Dataset]] = {
    **{name: partial(_bundled, name) for name in ("iris", "wine", "breast_cancer", "linnerud")},
    "iris_2": _iris_2,
    "heart": _heart,
    "boston": _boston,
    "epilepsy": _epilepsy,
    "car_t": car_t.read_constructs,
    "ball_screw": partial(_photographs, "ball_screw", "ball_screw/", "pixels"),
    "discharge_images": partial(_photographs, "discharge_images", "discharge/images/", "discharge"),
    **{pair: partial(discharge.read_table, pair) for pair in discharge.PAIRS},
}


# Stand-ins

# A class's typical spot: (row, column, radius) as shares of the side, brightness and background.
_SPOTS = {
    "PD": (0.50, 0.46, 0.040, 0.60, 0.22),
    "NOPD": (0.43, 0.43, 0.020, 0.35, 0.18),
    "BREAK": (0.56, 0.55, 0.050, 0.55, 0.15),
    "ARC": (0.46, 0.52, 0.085, 0.75, 0.32),
}
_TABLE_ROWS = {
    "PD_NOPD": (497, 370),
    "PD_BREAK": (398, 278),
    "PD_ARC": (499, 369),
    "BREAK_NOPD": (278, 369),
}


def _spot(side: int, middle: ArrayLike, radii: ArrayLike) -> np.ndarray:
    """A Gaussian spot. Its middle and radii are (down, across), as shares of the side."""
    offsets = (np.linspace(0, 1, side)[:, None] - np.asarray(middle)) / radii
    return np.outer(*np.exp(-0.5 * offsets.T**2))


def _bytes(picture: np.ndarray) -> np.ndarray:
    return (255 * picture.clip(0, 1)).astype(np.uint8)


def discharge_frames(
    kind: str, count: int, rng: np.random.Generator, side: int = 128
) -> list[np.ndarray]:
    """Grey frames of a glow between two electrodes. The four kinds' glows overlap."""
    row, column, radius, brightness, background = _SPOTS[kind]
    electrodes = _spot(side, (0, 0.5), (0.2, 0.12)) + _spot(side, (1, 0.5), (0.2, 0.12))
    frames = []
    for _ in range(count):
        radii = radius * rng.lognormal(0, 0.3, 2)
        frame = _spot(side, rng.normal((row, column), 0.035), radii)
        frame *= brightness * rng.lognormal(0, 0.15)
        frame += 0.2 * _spot(side, rng.uniform(0.2, 0.8, 2), 0.02)  # A bubble.
        frame += rng.normal(background, 0.035) * (1 - 0.7 * electrodes)
        frames.append(_bytes(frame + 0.05 * rng.random(frame.shape)))
    return frames


def _make_discharge_images(rng: np.random.Generator) -> Dataset:
    frames = [frame for kind in _SPOTS for frame in discharge_frames(kind, 50, rng)]
    data = from_pictures(frames, features="discharge")
    return replace(data, y=np.repeat(list(_SPOTS), 50), groups=np.arange(len(frames)))


def _make_pair(pair: str, rng: np.random.Generator) -> Dataset:
    """Features measured on small frames. As in the real tables, some rows are duplicates."""
    kinds, counts = pair.split("_"), _TABLE_ROWS[pair]
    frames = []
    for kind, count in zip(kinds, counts, strict=True):
        n_distinct = count // 2 if kind == "NOPD" else count - 5
        distinct = discharge_frames(kind, n_distinct, rng, side=64)
        duplicates = rng.integers(n_distinct, size=count - n_distinct)
        frames += distinct + [distinct[i] for i in duplicates]
    return with_duplicates_grouped(
        image_features(frames, roi=50).round(3), np.repeat(kinds, counts)
    )


def _make_ball_screw(rng: np.random.Generator) -> Dataset:
    """Threads at 15 positions. Soiling darkens them over time, and pits tend to come late."""
    side = 64
    defective = np.arange(400) >= 300
    position = rng.permutation(400) % 15
    phase = rng.normal(0, 0.5, 15)
    light = rng.normal(0.55, 0.02, 15)
    age = np.where(defective, rng.beta(5, 1.5, 400), rng.beta(1.3, 2.2, 400))
    down, across = np.mgrid[0 : 1 : side * 1j, 0 : 1 : side * 1j]
    frames = []
    for i, at in enumerate(position):
        thread = np.sin(2 * np.pi * (4 * down + 0.7 * across) + phase[at] + rng.normal(0, 0.1))
        frame = (light[at] + 0.2 * thread) * (1 - 2 * (across - 0.5) ** 2)
        frame *= rng.normal(1, 0.03) - 0.3 * age[i] * down
        pits = rng.integers(1, 4) * defective[i]
        for _ in range(pits):
            radii = rng.uniform(0.015, 0.04) * np.array([1, 2])
            frame *= 1 - 0.6 * _spot(side, rng.normal((0.75, 0.55), (0.08, 0.15)), radii)
        frames.append(_bytes(frame + 0.05 * rng.random(frame.shape)))
    labels = np.where(defective, "defective", "good")
    return replace(from_pictures(frames), y=labels, groups=np.char.mod("position_%02d", position))


def _make_epilepsy(rng: np.random.Generator) -> Dataset:
    """Noise around one rhythm a recording. The seizure set, S, is far stronger than the rest."""
    hertz = np.fft.rfftfreq(4096, 1 / 173.61)
    # Each set's amplitude, and its rhythm in hertz.
    sets = {"Z": (40, 9), "O": (60, 11), "N": (50, 3), "F": (60, 3), "S": (280, 5)}
    recordings: dict[str, np.ndarray] = {}
    for letter, (amplitude, rhythm) in sets.items():
        spectrum = 0.5 / (1 + hertz) + 1 / (1 + (hertz - rng.normal(rhythm, 1, (100, 1))) ** 2)
        waves = np.fft.irfft(spectrum * np.exp(2j * np.pi * rng.random(spectrum.shape)))
        waves *= amplitude * rng.lognormal(0, 0.4, (100, 1)) / waves.std(axis=1, keepdims=True)
        recordings |= {f"{letter}{i:03}": wave.round() for i, wave in enumerate(waves, 1)}
    return _eeg_rows(recordings)


MAKERS: dict[str, Callable[[np.random.Generator], Dataset]] = {
    "epilepsy": _make_epilepsy,
    "ball_screw": _make_ball_screw,
    "discharge_images": _make_discharge_images,
    **{pair: partial(_make_pair, pair) for pair in discharge.PAIRS},
}


def stand_in(name: str, seed: int | None = 0) -> Dataset:
    """The stand-in for a downloadable set."""
    if name not in MAKERS:
        raise cache.NotFetchedError(f"{name} has no stand-in. Run `qnb fetch {name}`.")
    return replace(MAKERS[name](np.random.default_rng(seed)), name=name, synthetic=True)
