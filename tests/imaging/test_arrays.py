import numpy as np
import pytest

from mammolens.imaging.arrays import percentiles


@pytest.mark.parametrize("shape", [(1,), (2,), (37, 11)])
def test_percentiles_agree_with_numpy(shape):
    levels, ranks = np.random.default_rng(0).random(shape, np.float32), (0, 2, 50, 99.5, 100)
    assert percentiles(levels, *ranks) == pytest.approx(np.percentile(levels, ranks), abs=1e-6)
