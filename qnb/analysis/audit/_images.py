"""Distances between images that ignore a shift and the exposure, and their components."""

import numpy as np
from scipy import fft, ndimage, signal
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

from ..._duplicates import MAX_DUPLICATES, group_by_gaps
from ...memory import tiles

SHIFT = 4  # Of a thumbnail's 32 pixels, either way.


def among_pictures(thumbnails: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """A number for each picture, shared by near duplicates."""
    even = evened(thumbnails)
    nearest = _neighbours(even)
    return group_by_gaps(_distances(even, nearest), nearest, classes)


def evened(thumbnails: np.ndarray) -> np.ndarray:
    """The pictures, slightly blurred, and all of one brightness and contrast."""
    even = ndimage.gaussian_filter(thumbnails, (0, 0.8, 0.8))
    even -= even.mean(axis=(1, 2), keepdims=True)
    return even / even.std(axis=(1, 2), keepdims=True).clip(1e-6)


def principal_components(rows: np.ndarray, count: int) -> np.ndarray:
    """The first principal components, of axes that are fitted on at most 1,000 rows."""
    sample = rows[:: 1 + len(rows) // 1000]
    with np.errstate(invalid="ignore"):  # Rows that are all equal have no variance.
        return PCA(min(count, *sample.shape), random_state=0).fit(sample).transform(rows)


def _neighbours(even: np.ndarray) -> np.ndarray:
    """Each picture's neighbours by spectrum, which a shift leaves as it is."""
    window = signal.windows.tukey(even.shape[1], 0.5).astype("f4")
    spectra = abs(fft.rfft2(even * np.outer(window, window))).reshape(len(even), -1) ** 0.5
    count = min(MAX_DUPLICATES + 1, len(even) - 1)
    search = NearestNeighbors(n_neighbors=count, algorithm="brute")
    return search.fit(principal_components(spectra, 48)).kneighbors(return_distance=False)


def _distances(even: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """√(1 − correlation) of each picture's middle with each neighbour, at the best shift."""
    side = even.shape[1]
    shifts = 2 * SHIFT + 1
    middle = even[:, SHIFT:-SHIFT, SHIFT:-SHIFT]
    middle = middle - middle.mean(axis=(1, 2), keepdims=True)
    middle /= np.linalg.norm(middle, axis=(1, 2), keepdims=True).clip(1e-6)
    frame = np.ones_like(middle[0])

    def correlate(patches: np.ndarray, spectra: np.ndarray) -> np.ndarray:
        products = fft.rfft2(patches, (side, side)).conj() * spectra
        return fft.irfft2(products)[..., :shifts, :shifts]

    spectra = fft.rfft2(even)
    squares = correlate(frame, fft.rfft2(even**2)) - correlate(frame, spectra) ** 2 / frame.size
    lengths = np.sqrt(squares.clip(1e-3))
    best = np.empty(nearest.shape)
    for rows in tiles(len(even), 32):
        products = correlate(middle[rows, None], spectra[nearest[rows]])
        best[rows] = (products / lengths[nearest[rows]]).max(axis=(2, 3))
    return np.sqrt((1 - best).clip(0))
