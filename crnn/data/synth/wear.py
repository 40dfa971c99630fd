"""What the press, the paper and the scanner do to a line."""

import io
from random import Random

import numpy as np
from PIL import Image

from crnn.data.synth.noise import Field, texture
from crnn.lines import Pixels


def impress(rng: Random, page: Pixels, size: int, typed: bool) -> Field:
    """How much ink the paper takes, from 0 to 1: spread or starved, uneven, with ragged edges."""
    ink = page.astype(np.float32)
    if rng.random() < (0.05 if typed else 0.3):  # Never on paper, or very well printed.
        ink *= 1 / ink.max()
        return ink
    spread = rng.choices((0, 1, 2, 3), (12, 50, 28, 10) if typed else (25, 60, 15, 0))[0]
    for _ in range(round(spread * (size / 28) ** 2)):
        ink = soften(ink)
    # Levels are relative to the typical stroke, or the thresholds would erase a light face.
    ink *= ink.sum() / np.vdot(ink, ink)

    wear = rng.random() ** (0.5 if typed else 1.5)
    pressure = texture(rng, ink.shape, rng.choice((0.7, 1.2))) * (wear * rng.uniform(0.05, 0.3))
    pressure += texture(rng, ink.shape, rng.choice((2, 4))) * (0.24 * wear * rng.random())
    pressure += 1
    if typed:  # Each key is struck with its own force.
        pressure += texture(rng, (len(ink), 1), 4) * (0.16 * wear)
    ink *= pressure

    threshold = rng.triangular(0.2, 0.95 - 0.2 * wear, 0.45 if typed else 0.6)
    softness = min(threshold, rng.choice((0.02, 0.2, 0.35, 0.5, 0.7)))
    ink -= threshold - softness
    ink *= 0.5 / softness
    if rng.random() < 0.25:
        _add_specks(rng, ink, size)
    np.clip(ink, 0, 1, out=ink)
    if rng.random() < (0.15 if typed else 0.04):
        _add_smudge(rng, ink, size)
    if softness > 0.1 and rng.random() < 0.35:  # Grey patches, where the ribbon or type was dry.
        ink *= np.clip(0.85 + 0.15 * texture(rng, ink.shape, rng.choice((4, 20))), 0.4, 1)
    return soften(ink) if rng.random() < (0.35 if typed else 0.08) else ink  # A carbon copy.


def dotted(rng: Random, page: Pixels, size: int) -> Pixels:
    """As a till prints: on a coarse grid of dots, some of whose columns have failed."""
    rows, columns = page.shape[::-1]
    scale = min(rng.uniform(13, 22) / size, 1)
    grid = max(round(rows * scale), 1), max(round(columns * scale * rng.uniform(0.9, 1.3)), 1)
    coarse = np.asarray(Image.fromarray(page).resize(grid, Image.Resampling.BOX))
    dots = (coarse > coarse.max() * rng.uniform(0.25, 0.42)).astype(np.float32)
    if rng.random() < 0.4:
        dots *= np.where(texture(rng, (len(dots), 1), 0) > 1.5, 0.3, 1)
    if rng.random() < 0.3:  # Pins, with gaps between their rows.
        dots[:, ::2] *= 0.55
    image = Image.fromarray((255 * dots).astype(np.uint8))
    return np.asarray(image.resize((rows, columns), Image.Resampling.NEAREST))


def faded(rng: Random, ink: Field) -> Field:
    """Thermal paper: pale in patches, and in streaks where the head is worn."""
    streaks = texture(rng, (len(ink), 1), rng.choice((0.7, 2, 20)))
    patches = texture(rng, ink.shape, rng.choice((1.2, 4)))
    left: Field = ink * (0.9 + rng.uniform(0, 0.22) * (streaks + patches)).clip(0.15, 1)
    return left


def on_screen(rng: Random, ink: Image.Image, size: int) -> Image.Image:
    """Small and free of wear, and as often on a dark or tinted ground as users choose one."""
    scale = min(rng.triangular(10, 24, 12) / size, 1)
    smaller = max(1, round(ink.width * scale)), max(1, round(ink.height * scale))
    ink = ink.resize(smaller, rng.choice((Image.Resampling.BOX, Image.Resampling.LANCZOS)))
    ground, letters = rng.triangular(200, 255, 255), rng.triangular(0, 110, 0)
    if rng.random() < 0.25:
        ground, letters = 255 - ground, 255 - letters
    return ink.point(lambda level: ground + (letters - ground) * level / 255)


def soften(ink: Field) -> Field:
    """A 1-2-1 blur along both axes."""
    flat, rows = ink.ravel(), ink.shape[1]
    for step in (rows, 1):
        blurred = flat + flat
        blurred[step:] += flat[:-step]
        blurred[:-step] += flat[step:]
        flat = blurred
    flat *= 1 / 16
    return flat.reshape(ink.shape)


def _add_specks(rng: Random, ink: Field, size: int) -> None:
    columns, rows = ink.shape
    for _ in range(round(rng.expovariate(1) * columns / (5 * size))):
        column, row = rng.randrange(columns), rng.randrange(rows)
        # Smaller than a full stop, which the label would have to show.
        ink[column : column + rng.randint(1, 2), row : row + rng.randint(1, 2)] += rng.random()


def _add_smudge(rng: Random, ink: Field, size: int) -> None:
    """A patch of dirt, as from an eraser or carbon paper."""
    column, row = rng.randrange(ink.shape[0]), rng.randrange(ink.shape[1])
    patch = ink[column : column + round(size * rng.uniform(0.4, 3)), max(row - size, 0) : row + 1]
    fading = np.outer(np.hanning(patch.shape[0]), np.hanning(patch.shape[1]))
    dirt = texture(rng, patch.shape, 0.7) + rng.uniform(1.2, 2.4) * fading - 2.3
    np.maximum(patch, dirt.clip(0, rng.uniform(0.4, 1)), out=patch)


def on_paper(rng: Random, ink: Field) -> Pixels:
    if rng.random() < 0.4:  # Binarised, or cleaned by the scanner.
        grey: Field = 255 - 255 * ink
        return grey.astype(np.uint8)
    if rng.random() < 0.15:  # The other side shows through.
        back = np.roll(ink[::-1], rng.randrange(ink.shape[1]), axis=1)
        ink = np.maximum(ink, soften(back) * rng.uniform(0.05, 0.25))
    paper = rng.uniform(170, 255)
    contrast = paper * rng.uniform(0.4, 1)
    grey = ink * -contrast
    grey += paper
    for grain, most in ((rng.choice((0, 0.7, 1.2)), 0.08), (rng.choice((4, 20)), 0.06)):
        grey += texture(rng, ink.shape, grain) * (contrast * most * rng.random() ** 2)
    np.clip(grey, 0, 255, out=grey)
    return grey.astype(np.uint8)


def scan(rng: Random, image: Image.Image, size: int, odds: float) -> Image.Image:
    """Low resolution, and JPEG, each with the given odds."""
    if rng.random() < odds and size > 14:
        scale = rng.triangular(9.5 / size, 0.95, 12 / size)
        smaller = max(1, round(image.width * scale)), max(1, round(image.height * scale))
        image = image.resize(smaller, Image.Resampling.BILINEAR)
    if rng.random() < odds and image.width <= 65_000:  # The format's limit.
        file = io.BytesIO()
        image.save(file, "JPEG", quality=rng.randint(20, 80))
        image = Image.open(file, formats=["JPEG"]).copy()
    return image
