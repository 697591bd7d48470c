"""Fills in a likely answer. A guess is only shown: nothing is labelled until the user accepts it."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from affordmap.instrument.painter import Image, paint
from affordmap.instrument.recording.reader import Recording
from affordmap.labeler.questions.asking import Question
from affordmap.labeler.questions.pictures import Portraits
from affordmap.labeler.schema import AFFORDANCES, UNKNOWN

Predict = Callable[[Image], NDArray[np.floating]]
"""From an (H, W, 3) picture to (H, W, 9) probabilities."""


class Guesser:
    def __init__(self, recording: Recording, portraits: Portraits, predict: Predict | None) -> None:
        self._recording, self._portraits, self._predict = recording, portraits, predict
        self._predicted = lru_cache(None)(self._ask_model)

    def guess(self, question: Question) -> tuple[int, str]:
        """A label and where it is from. The model is asked only where the game's own labels say nothing."""
        if question.guess != UNKNOWN or self._predict is None:
            return question.guess, question.reason
        return self._predicted(question.variants[0]), "model"

    def _ask_model(self, variant: int) -> int:
        assert self._predict
        things = self._portraits.things
        scene = self._recording[self._portraits[variant].sightings[0].frame].scene
        image, owner = paint(scene)
        own = things.variant_of[things.survey.pieces_of(scene.placements)] == variant
        likely = self._predict(image)[np.append(own, False)[owner]].mean(0) > 0.5
        return int(likely @ (1 << np.arange(len(AFFORDANCES))))
