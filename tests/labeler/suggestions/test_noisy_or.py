import numpy as np
import pytest

from affordmap.labeler.suggestions.noisy_or import NoisyOr

FLOOR, ENEMY, FLOWER, SPIKES = range(4)


def fit(events, safe):
    present = np.array([[thing in event for thing in range(4)] for event in events])
    costs = dict.fromkeys(range(4), 6.0)
    return NoisyOr(np.arange(4), np.array(safe, float), 9000, np.ones(len(events)), costs).fit(present)


def test_what_is_merely_there_is_not_blamed():
    events = [{FLOOR, ENEMY}] * 8 + [{FLOOR, ENEMY, FLOWER}] * 2 + [{FLOOR, SPIKES}] * 4
    found = fit(events, safe=[9000, 34, 0, 10])
    assert set(found.gains) == {ENEMY, SPIKES}
    assert found.hazards[ENEMY] == pytest.approx(0.2, abs=0.01)
    assert found.shares.argmax(axis=1).tolist() == [ENEMY] * 10 + [SPIKES] * 4


def test_one_accident_blames_nothing():
    assert fit([{FLOOR, FLOWER}], safe=[9000, 0, 0, 0]).gains == {}


def test_a_clock_is_blamed_on_nothing():
    events = [set()] * 400 + [{FLOWER}] * 5 + [{ENEMY}] * 20
    assert set(fit(events, safe=[0, 20, 100, 0]).gains) == {ENEMY}


def test_of_two_that_are_always_together_one_is_kept():
    assert len(fit([{ENEMY, SPIKES}] * 6, safe=[0, 5, 0, 5]).gains) == 1
