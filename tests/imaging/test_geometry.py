import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mammolens.imaging.geometry import Affine, centred_on, draw_outline, mask_box

seeded = settings(max_examples=40, derandomize=True, deadline=None)
poses = st.builds(
    lambda zoom, mirror, degrees: Affine.scale(mirror * zoom, zoom).then(Affine.rotation(degrees)),
    st.floats(0.15, 3),
    st.sampled_from([-1, 1]),
    st.floats(-180, 180),
)


@seeded
@given(poses, st.floats(-4000, 4000), st.floats(-4000, 4000))
def test_points_go_there_and_back(pose, x, y):
    there = pose.then(Affine.shift(17, -3))
    assert there.inverse().points(there.points([(x, y)]))[0] == pytest.approx((x, y), abs=1e-6)


@seeded
@given(poses)
def test_pixels_land_where_points_do(pose):
    rows, columns = np.mgrid[:301, :251] + 0.5
    blob = np.exp(-((columns - 120.3) ** 2 + (rows - 160.7) ** 2) / 200).astype(np.float32)
    transform = centred_on((115, 150), pose, (320, 320))
    warped = transform.warp(blob, (320, 320))
    rows, columns = np.mgrid[:320, :320] + 0.5
    middle = np.average(columns, weights=warped), np.average(rows, weights=warped)
    assert middle == pytest.approx(transform.points([(120.3, 160.7)])[0], abs=0.05)


def test_outline_through_pixel_centres_fills_those_pixels():
    mask = draw_outline([(2.5, 1.5), (6.5, 1.5), (6.5, 3.5), (2.5, 3.5)], (6, 9))
    assert mask_box(mask) == (2, 1, 7, 4)
    assert mask.sum() == 15
