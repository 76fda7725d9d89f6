"""Many small images with their masses drawn in, to see at a glance that the labels fit."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from mammolens.atomic import replacing
from mammolens.datasets.case import Case, TrueMass
from mammolens.datasets.checks import THREADS
from mammolens.datasets.masks import read_mask
from mammolens.errors import MammolensError
from mammolens.imaging.display import display
from mammolens.imaging.reading import read_mammogram
from mammolens.mammogram import Pixels

MOST_IMAGES = 60

_COLUMNS, _WIDTH, _HEIGHT, _CAPTION, _LEGEND = 10, 190, 250, 32, 28
_PROBLEM = 255, 70, 70
_COLOURS = {"malignant": (255, 150, 0), "benign": (70, 190, 255), None: (255, 255, 120)}


def write_contact_sheet(path: Path, cases: Sequence[Case], faulty: Sequence[Case] = ()) -> None:
    """Draw the `faulty` images, then an even sample of the rest."""
    flagged = {case.image: case for case in faulty}
    rest = [case for case in cases if case.image not in flagged]
    shown = list(flagged.values())[:MOST_IMAGES]
    count = min(len(rest), MOST_IMAGES - len(shown))
    shown += [rest[index * len(rest) // count] for index in range(count)]

    rows, columns = -(-len(shown) // _COLUMNS), min(_COLUMNS, max(3, len(shown)))
    sheet = Image.new("RGB", (columns * _WIDTH, _LEGEND + rows * (_HEIGHT + _CAPTION)), "#202020")
    draw, left = ImageDraw.Draw(sheet), 6.0
    legend = {name or "no diagnosis": colour for name, colour in _COLOURS.items()}
    heading = {f"{len(shown)} of {len(cases)} images": (255, 255, 255)}
    for text, colour in {**heading, **legend, "has a problem": _PROBLEM}.items():
        draw.text((left, 6), text, colour, font_size=14)
        left += draw.textlength(text, font_size=14) + 22
    with ThreadPoolExecutor(THREADS) as pool:
        tiles = pool.map(lambda case: _tile(case, case.image in flagged), shown)
        for index, tile in enumerate(tiles):
            row, column = divmod(index, _COLUMNS)
            sheet.paste(tile, (column * _WIDTH, _LEGEND + row * (_HEIGHT + _CAPTION)))
    with replacing(path) as partial:
        sheet.save(partial, "PNG")


def _tile(case: Case, faulty: bool) -> Image.Image:
    tile = Image.new("RGB", (_WIDTH - 3, _HEIGHT + _CAPTION - 3))
    draw = ImageDraw.Draw(tile)
    try:
        picture = Image.fromarray(_marked(case))
        tile.paste(picture, ((tile.width - picture.width) // 2, (_HEIGHT - picture.height) // 2))
    except MammolensError:
        draw.text((tile.width / 2, _HEIGHT / 2), "cannot be read", _PROBLEM, anchor="mm")
    name = case.image.name.encode("ascii", "replace").decode()
    facts = case.split, f"{case.side or ''}{case.view or ''}", case.finding, case.diagnosis
    caption = f"{name if len(name) < 29 else f'{name[:12]}...{name[-13:]}'}\n"
    draw.text((4, _HEIGHT), caption + ", ".join(filter(None, facts)), font_size=11, spacing=2)
    if faulty:
        draw.rectangle((0, 0, tile.width - 1, tile.height - 1), outline=_PROBLEM, width=2)
    return tile


def _marked(case: Case) -> Pixels:
    mammogram = read_mammogram(case.image)
    scale = min((_WIDTH - 3) / mammogram.width, _HEIGHT / mammogram.height)
    grey = display(mammogram, round(scale * max(mammogram.pixels.shape)))
    picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    for mass in case.masses:
        with suppress(MammolensError):
            _draw(picture, mass, grey.shape[0] / mammogram.height)
    return picture


def _draw(picture: Pixels, mass: TrueMass, scale: float) -> None:
    """A mask of the wrong size is not fitted to the image: the sheet shows it as it is."""
    colour = _COLOURS[mass.diagnosis]
    if mass.mask:
        mask = read_mask(mass.mask).view(np.uint8)
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.polylines(picture, [(c * scale).astype(np.int32) for c in contours], True, colour)
    elif mass.box:
        x0, y0, x1, y1 = np.clip(np.multiply(mass.box, scale), -1, _HEIGHT).astype(int).tolist()
        cv2.rectangle(picture, (x0, y0), (x1, y1), colour)
