import numpy as np
import pytest

from affordmap.labeler.schema import AFFORDANCES, CHANNELS, UNKNOWN
from affordmap.model.metrics import Tally


def test_scores_are_those_of_the_pooled_known_pixels():
    random = np.random.default_rng(0)
    truth, predicted = random.integers(512, size=(2, 3, 20, 30), dtype=np.uint16)
    truth[random.random(truth.shape) < 0.3] = UNKNOWN
    scores = sum(map(Tally.of, truth, predicted), Tally()).scores()
    wanted, given = CHANNELS[truth[truth != UNKNOWN]], CHANNELS[predicted[truth != UNKNOWN]]
    assert scores.frames == 3
    assert scores.mean.hamming == pytest.approx((wanted != given).mean())
    for a, b, name in zip(wanted.T, given.T, AFFORDANCES, strict=True):
        assert scores.affordances[name].iou == pytest.approx((a & b).sum() / (a | b).sum())
        assert scores.affordances[name].f1 == pytest.approx(2 * (a & b).sum() / (a.sum() + b.sum()))


def test_an_absent_affordance_counts_in_the_hamming_loss_alone():
    scores = Tally.of(np.uint16([[1, 1, 0, 0]]), np.uint16([[1, 0, 0, 2]])).scores()
    assert scores.affordances["movable"].iou is None
    assert (scores.mean.iou, scores.mean.hamming) == (0.5, pytest.approx(2 / 36))
