"""Fills in a likely answer. A guess is only shown: nothing is labelled until the user accepts it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from affordmap.instrument.painter import Image, paint
from affordmap.labeler.questions.asking import Question
from affordmap.labeler.questions.pictures import Portraits
from affordmap.labeler.schema import AFFORDANCES, UNKNOWN

Predict = Callable[[Image], NDArray[np.floating]]
"""From an (H, W, 3) picture to (H, W, 9) probabilities."""


def best_guess(question: Question, portraits: Portraits, predict: Predict | None) -> tuple[int, str]:
    """A label and where it is from. The model is asked only where the game's own labels say nothing."""
    if question.guess != UNKNOWN or predict is None:
        return question.guess, question.reason
    things, variant = portraits.things, question.variants[0]
    scene = things.survey.recording[portraits[variant].sightings[0].frame].scene
    image, owner = paint(scene)
    own = things.variant_of[things.survey.pieces_of(scene.placements)] == variant
    likely = predict(image)[np.append(own, False)[owner]].mean(0) > 0.5
    return int(likely @ (1 << np.arange(len(AFFORDANCES)))), "model"
