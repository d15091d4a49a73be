import numpy as np
import pandas as pd
import pytest
from PIL import Image
from skimage.color import rgb2gray
from skimage.measure import label, regionprops

import qnb
from qnb.data import discharge
from qnb.data.features import from_pictures


def two_spots():
    """In a 20 px square at (5, 10): one pixel at (1, 2), and eight joined by a corner."""
    picture = np.zeros((30, 41), np.uint8)
    picture[6, 12] = picture[15:17, 20:22] = picture[17:19, 22:24] = 255
    return picture


@pytest.mark.parametrize(
    ("region", "area", "x", "y"),
    [("largest", 8, 11.5, 11.5), ("first", 1, 1, 2), ("all", 9, 93 / 9, 94 / 9)],
)
def test_a_picture_with_a_known_answer(region, area, x, y):
    mean = 9 / 400
    std = np.sqrt(mean * (1 - mean))
    expected = [area, x, y, x + 5, y + 10, 93 / 9, 94 / 9, 20, 41, 30, mean, std, mean + 2 * std]
    np.testing.assert_allclose(qnb.image_features(two_spots(), roi=20, region=region), [expected])


@pytest.mark.parametrize("seed", range(20))
def test_random_pictures_agree_with_regionprops(seed):
    rng = np.random.default_rng(seed)
    (height, width), roi = rng.integers(30, 60, 2), rng.integers(10, 30)
    picture = rng.random((height, width, 3)) ** 4
    square = rgb2gray(picture)[height // 2 - roi // 2 :, width // 2 - roi // 2 :][:roi, :roi]
    parts = regionprops(label(square > square.mean() + 2 * square.std()))
    largest = max(parts, key=lambda part: part.area)
    ours = qnb.image_features(picture, roi=roi).iloc[0, :3]
    np.testing.assert_allclose(ours, [largest.area, *largest.centroid])


@pytest.mark.parametrize("level", [0, 0.1, 1 / 3, 1])
def test_a_flat_square_has_an_empty_mask_at_its_centre(level):
    row = qnb.image_features(np.full((100, 100, 3), level)).iloc[0]
    assert row.area_pixels == 0
    assert row.centroid_x == row.mean_coords_y == 49.5


def test_a_tie_with_the_threshold_is_decided_alike_in_grey_and_colour():
    for level in range(1, 256, 7):
        grey = np.zeros((10, 10), np.uint8)
        grey[:2] = level  # A fifth of the square, which puts the threshold exactly on it.
        assert not qnb.image_features([grey, np.dstack([grey] * 3)], roi=10).area_pixels.any()


def test_a_folder_its_files_and_its_arrays_give_the_same_rows(tmp_path):
    names, stack = ["a, b é.PNG", "deep/c.tiff"], np.stack([two_spots(), two_spots()[::-1]])
    (tmp_path / "deep").mkdir()
    for name, picture in zip(names, stack, strict=True):
        Image.fromarray(picture).save(tmp_path / name)
    for stray in (".DS_Store", "._a.png", "Thumbs.db"):
        (tmp_path / stray).write_text("stray")
    table = qnb.image_features(str(tmp_path), roi=20)
    assert list(table.index) == names
    for images in (stack, list(stack), (tmp_path / name for name in names)):
        pd.testing.assert_frame_equal(
            qnb.image_features(images, roi=20), table.reset_index(drop=True)
        )


@pytest.mark.parametrize("keep", [0, 20, 400])
def test_a_broken_picture_is_named(tmp_path, keep):
    path = tmp_path / "cut.png"
    Image.effect_noise((100, 100), 50).save(path)
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(ValueError, match=r"cut\.png"):
        qnb.image_features(tmp_path)


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        ([np.zeros((100, 100)), two_spots()], {}, "number 1.*41 × 30.*too small for roi=100"),
        (two_spots(), {"roi": 0}, "roi"),
        (two_spots(), {"roi": 2.5}, "roi"),
        (two_spots(), {"region": "larges"}, "Did you mean 'largest'"),
        (np.zeros(5), {}, "shape"),
        ("absent.png", {}, "absent.png"),
    ],
)
def test_bad_input_names_its_cause(images, options, message):
    with pytest.raises(ValueError, match=message):
        qnb.image_features(images, **options)


def test_the_91_photographs_match_their_published_rows(real_data):
    published = discharge.published_rows()
    ours = qnb.image_features(published.index, roi=50, region="first")
    top, left = ours.centroid_x_roi - ours.centroid_x, ours.centroid_y_roi - ours.centroid_y
    swapped = ours.assign(
        centroid_x_roi=ours.centroid_x + left, centroid_y_roi=ours.centroid_y + top
    )
    assert list(ours) == list(published) and len(ours) == 91
    np.testing.assert_allclose(swapped, published, rtol=0, atol=6e-4)


def test_21_arc_photographs_have_an_empty_mask(real_data):
    table = qnb.image_features(real_data / "discharge/images/ARC")
    assert (len(table), (table.area_pixels == 0).sum(), table.isna().sum().sum()) == (50, 21, 0)


def test_whole_floats_are_accepted_as_sizes():
    image = two_spots()
    assert qnb.image_features(image, roi=20.0).equals(qnb.image_features(image, roi=20))
    assert from_pictures([image], side=8.0).X.shape == (1, 64)
    assert from_pictures([image], features="discharge", roi=20.0).X["side_px"][0] == 20
