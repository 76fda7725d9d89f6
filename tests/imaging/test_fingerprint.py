import cv2
import numpy as np
import pytest

from mammolens.datasets.synthetic import draw_view
from mammolens.imaging.fingerprint import fingerprint, matches
from mammolens.imaging.reading import read_mammogram
from mammolens.mammogram import Mammogram

COPIES = {
    "mirrored": lambda p: p[:, ::-1],
    "upside down": lambda p: p[::-1],
    "turned": lambda p: p[::-1, ::-1],
    "squeezed": lambda p: cv2.resize(p, (256, 256), interpolation=cv2.INTER_AREA),
    "enlarged to 16 bits": lambda p: cv2.resize(p * np.uint16(257), None, fx=2.3, fy=2.3),
    "windowed": lambda p: (255 * (p / 255) ** 1.6).astype(np.uint8),
    "JPEG": lambda p: cv2.imdecode(cv2.imencode(".jpg", p, [cv2.IMWRITE_JPEG_QUALITY, 70])[1], 0),
}


def code(pixels):
    return fingerprint(Mammogram(np.ascontiguousarray(pixels)))


@pytest.fixture(scope="module")
def views():
    kinds = (1, "L"), (1, "R"), (2, "L")
    return [draw_view(seed, side=side, view="CC", rows=400).eight_bit for seed, side in kinds]


@pytest.mark.parametrize("change", COPIES)
def test_copy_matches_its_original_and_not_the_other_breast(views, change):
    assert list(matches([code(COPIES[change](views[0]))], [*map(code, views)])) == [(0, 0)]


def test_one_outline_with_other_tissue_is_another_picture():
    rows, columns = np.ogrid[:400, :300]
    breast = np.hypot(columns / 250, (rows - 200) / 180) < 1
    noise = np.random.default_rng(0).integers(110, 130, (6, 400, 300), np.uint8)
    codes = [code(breast * tissue) for tissue in noise]
    assert list(matches(codes, codes)) == [(index, index) for index in range(6)]


def test_many_are_matched_against_many_or_none():
    rng = np.random.default_rng(0)
    codes = [rng.bytes(32).hex() for _ in range(1500)]
    assert list(matches(codes, codes[::-1])) == [(index, 1499 - index) for index in range(1500)]
    assert list(matches(codes, [])) == list(matches([], codes)) == []


def test_code_stays_what_model_folders_have_stored():
    rows, columns = np.ogrid[:300, :200]
    pattern = ((rows * rows + 3 * columns * columns + 7 * rows * columns) // 41 % 251).astype("u1")
    stored = "6108f581a734cd0441d1097d50630dc470d8cdbfa85a830fa16965c16f31e60f"
    assert list(matches([code(pattern)], [stored])) == [(0, 0)]


def test_full_size_samples_match_their_reduced_copies_only(shared_data):
    full = sorted((shared_data / "samples" / "full-size").iterdir())
    reduced = [next(shared_data.glob(f"*/images/{file.stem}.jpg")) for file in full]
    others = sorted(shared_data.glob("*/images/P_0069[45]*MLO.jpg"))
    these, those = ([fingerprint(read_mammogram(f)) for f in fs] for fs in (full, reduced + others))
    assert list(matches(these, those)) == [(index, index) for index in range(4)]
