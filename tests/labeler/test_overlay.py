from itertools import combinations

import numpy as np
import pytest

from affordmap.labeler.overlay import COLOURS, legend, overlay
from affordmap.labeler.schema import AFFORDANCES, UNKNOWN, Affordance


def drawn(label, brightness=128, scale=2):
    return overlay(np.full((16, 16, 3), brightness, np.uint8), np.full((16, 16), label, np.uint16), scale)


def colours_in(image):
    return set(map(tuple, image.reshape(-1, 3).tolist()))


@pytest.mark.parametrize("brightness", [0, 128, 255])
@pytest.mark.parametrize("scale", [1, 3])
def test_affordances_none_and_unknown_all_look_different(brightness, scale):
    pictures = [drawn(label, brightness, scale).astype(int) for label in (0, UNKNOWN, *Affordance)]
    assert all(np.abs(one - other).max() >= 30 for one, other in combinations(pictures, 2))


@pytest.mark.parametrize("label", [0b11, 0b1101, 0b11100001, 0xFF])
def test_a_combination_shows_each_of_its_colours(label):
    assert colours_in(drawn(label)) == set().union(*(colours_in(drawn(one)) for one in Affordance(label)))


def test_the_outline_lies_inside_its_area_and_the_art_shows_through():
    image, labels = np.zeros((12, 20, 3), np.uint8), np.zeros((12, 20), np.uint16)
    labels[2:9, 3:11], image[5, 6] = Affordance.DANGEROUS, 255
    picture = overlay(image, labels, 2)
    np.testing.assert_array_equal(picture.any(axis=2), np.kron(labels, np.ones((2, 2))) > 0)
    assert tuple(picture[4, 6]) == COLOURS["dangerous"]
    assert (picture[10, 12] > picture[10, 14]).all()


@pytest.mark.parametrize("width", [160, 256, 512, 768])
def test_legend(width):
    strip = legend(width)
    assert (strip.shape[1], strip.shape[0] % 2) == (width, 0)
    assert {COLOURS[name] for name in AFFORDANCES} <= colours_in(strip)
