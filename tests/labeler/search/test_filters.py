from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from affordmap import UNKNOWN, AffordmapError
from affordmap import Affordance as A
from affordmap.labeler.search.filters import Filter
from affordmap.labeler.search.geometry import ABSENT, GRID, TERM_COUNT, measure_geometry, pair


def score(text, *marks):
    labels = np.zeros((40, 40), np.uint16)
    for x, y, label in marks:
        labels[y, x] = label
    return Filter(text).scores(measure_geometry(labels)[1][None])[0]


@given(st.integers(0, 1 << 30))
def test_gaps_and_shares_are_those_of_the_pixels(seed):
    random, labels = np.random.default_rng(seed), np.zeros((24, 32), np.uint16)
    for x, y, width, height, label in random.integers([32, 24, 9, 9, 16], size=(5, 5)):
        labels[y : y + height, x : x + width] = label
    shares, gaps = measure_geometry(labels)
    masks = [labels >> term & 1 for term in range(TERM_COUNT)]
    np.testing.assert_allclose(shares, np.reshape(masks, (-1, GRID, 6, GRID, 8)).mean(axis=(2, 4)), atol=1e-5)
    for first, second in np.ndindex(5, 5):
        between = cdist(np.argwhere(masks[first]), np.argwhere(masks[second]))
        assert gaps[pair(first, second)] == np.ceil(between.min(initial=ABSENT))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("gettable within 16 pixels of dangerous", 5),
        ("  Dangerous  WITHIN 5px of gettable ", 5),
        ("gettable within 4 of dangerous", np.inf),
        ("not gettable within 4 of dangerous", 0),
        ("gettable and no portal", 0),
        ("gettable and portal", np.inf),
        ("portal and solid or gettable and dangerous", 0),
    ],
)
def test_filters(text, expected):
    assert score(text, (0, 0, A.GETTABLE), (3, 4, A.DANGEROUS)) == expected


def test_an_unknown_pixel_may_be_anything():
    assert score("no portal", (0, 0, UNKNOWN)) == np.inf
    assert score("no unknown", (0, 0, A.SOLID)) == score("unknown", (0, 0, UNKNOWN)) == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "cannot read"),
        ("gettable near dangerous", "cannot read"),
        ("coin", "choose among solid"),
        ("solid within 3 of solid", "two different"),
        ("solid within 999 of ui", "at most"),
        ("solid and " * 999, "limit"),
    ],
)
def test_bad_filters_are_refused(text, message):
    with pytest.raises(AffordmapError, match=message):
        Filter(text)


@given(st.lists(st.sampled_from(["solid", "ui", "no", "and", "or", "within", "8", "of", "px"]) | st.text()))
def test_any_text_is_read_or_refused(words):
    with suppress(AffordmapError):
        assert Filter(" ".join(words)).groups
