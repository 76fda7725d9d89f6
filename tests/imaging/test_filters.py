import numpy as np
import pytest

from mammolens.imaging.filters import adaptive_median


def by_the_book(pixels, largest):
    """Levels A and B, one pixel at a time."""
    reach = largest // 2
    padded, filtered = np.pad(pixels, reach, mode="edge"), np.empty_like(pixels)
    for (row, column), own in np.ndenumerate(pixels):
        y, x = row + reach, column + reach
        for half in range(1, reach + 1):
            window = sorted(padded[y - half : y + half + 1, x - half : x + half + 1].flat)
            lowest, median, highest = window[0], window[len(window) // 2], window[-1]
            filtered[row, column] = median
            if lowest < median < highest:
                filtered[row, column] = own if lowest < own < highest else median
                break
    return filtered


@pytest.mark.parametrize("largest", [3, 7, 11])
@pytest.mark.parametrize(("levels", "impulses"), [(256, 0.1), (256, 0.7), (3, 0)])
def test_equals_the_plain_algorithm(largest, levels, impulses):
    random = np.random.default_rng(levels)
    pixels = random.integers(levels, size=(23, 37), dtype=np.uint8)
    struck = random.random(pixels.shape) < impulses
    pixels[struck] = random.choice((0, 255), struck.sum())
    pixels[:9, :12] = 0
    np.testing.assert_array_equal(adaptive_median(pixels, largest), by_the_book(pixels, largest))


def test_removes_impulses_from_a_ramp_and_leaves_the_rest():
    ramp = np.add.outer(np.arange(20), 5 * np.arange(20)).astype(np.uint8) + 50
    noisy = ramp.copy()
    noisy[5, 5], noisy[12, 9] = 255, 0
    filtered = adaptive_median(noisy)
    assert np.abs(filtered.astype(int) - ramp)[1:-1, 1:-1].max() <= 1
