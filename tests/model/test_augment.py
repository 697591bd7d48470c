import numpy as np
import pytest

import affordmap
from affordmap.labeler.schema import UNKNOWN, Affordance
from affordmap.model.augment import augment
from affordmap.model.cutouts import Cutouts
from affordmap.model.settings import Augmentation


@pytest.fixture
def frame(demo_run):
    return affordmap.open(demo_run)[600]


def changed(frame, kind, cutouts=None):
    """The results of some tries that changed the picture."""
    before = frame.image.copy(), frame.labels.copy()
    tries = [augment(frame, [kind], cutouts, np.random.default_rng(seed)) for seed in range(12)]
    assert np.array_equal(frame.image, before[0]) and np.array_equal(frame.labels, before[1])
    results = [(image, labels) for image, labels in tries if (image != frame.image).any()]
    assert results
    return results


def pairs(first, second):
    return set(zip(first.ravel().tolist(), second.ravel().tolist(), strict=True))


def packed(image):
    return image @ np.array([1, 1 << 8, 1 << 16])


def test_new_palettes_map_colour_to_colour_and_keep_the_labels(frame):
    for image, labels in changed(frame, Augmentation.PALETTE):
        assert np.array_equal(labels, frame.labels)
        assert len(pairs(packed(frame.image), packed(image))) == len(np.unique(packed(frame.image)))


def test_scrolling_moves_labels_with_pixels_and_leaves_the_interface(frame):
    is_ui = frame.labels == Affordance.UI
    for image, labels in changed(frame, Augmentation.SCROLL):
        assert np.array_equal(image[is_ui], frame.image[is_ui]) and (labels[is_ui] == Affordance.UI).all()
        inner = np.s_[48:-24, 16:-16]
        moves = [(y - 8, x - 8) for y, x in np.ndindex(17, 17)]
        moves = [move for move in moves if (np.roll(frame.image, move, (0, 1))[inner] == image[inner]).all()]
        assert len(moves) == 1 and (np.roll(frame.labels, moves[0], (0, 1))[inner] == labels[inner]).all()


def test_a_mirror_turns_both(frame):
    for image, labels in changed(frame, Augmentation.MIRROR):
        assert np.array_equal(image[:, ::-1], frame.image) and np.array_equal(labels[:, ::-1], frame.labels)


def test_pasted_pixels_bring_their_labels(demo_run, frame):
    donors = list(affordmap.open(demo_run).spread(12))
    real = set().union(*(pairs(packed(donor.image), donor.labels) for donor in [frame, *donors]))
    for image, labels in changed(frame, Augmentation.PASTE, Cutouts(donors)):
        assert pairs(packed(image), labels) <= real
        assert (labels != frame.labels).any() and (labels != UNKNOWN).all()
        assert np.array_equal(labels == Affordance.UI, frame.labels == Affordance.UI)
