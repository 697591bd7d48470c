"""Hamming loss, IoU and F1, over known pixels only."""

from dataclasses import dataclass, field
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from affordmap.labeler.schema import AFFORDANCES, CHANNELS, UNKNOWN, Labels


class Score(BaseModel):
    hamming: float | None
    iou: float | None
    """None, like `f1`, for an affordance that the truth never has."""
    f1: float | None


class Scores(BaseModel):
    frames: int
    mean: Score
    """Hamming loss over all nine affordances; IoU and F1 over those that are present."""
    affordances: dict[str, Score]


def _channel_counts(labels: Labels) -> NDArray[np.int64]:
    return np.bincount(labels, minlength=len(CHANNELS)) @ CHANNELS


@dataclass
class Tally:
    """Pixel counts, pooled over frames."""

    frames: int = 0
    known: int = 0
    present: NDArray[np.int64] = field(default_factory=lambda: np.zeros(len(AFFORDANCES), np.int64))
    missed: NDArray[np.int64] = field(default_factory=lambda: np.zeros(len(AFFORDANCES), np.int64))
    invented: NDArray[np.int64] = field(default_factory=lambda: np.zeros(len(AFFORDANCES), np.int64))

    @classmethod
    def of(cls, truth: Labels, predicted: Labels) -> "Tally":
        known = truth != UNKNOWN
        wrong = known & (truth != predicted)
        wanted, given = truth[wrong], predicted[wrong]
        counts = map(_channel_counts, (truth.ravel(), wanted & ~given, given & ~wanted))
        return cls(1, int(np.count_nonzero(known)), *counts)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(**{name: count + getattr(other, name) for name, count in vars(self).items()})

    @property
    def errors(self) -> int:
        return int((self.missed + self.invented).sum())

    def scores(self) -> Scores:
        each = {}
        for name, present, missed, invented in zip(
            AFFORDANCES, self.present, self.missed, self.invented, strict=True
        ):
            right, wrong = present - missed, missed + invented
            each[name] = Score(
                hamming=wrong / self.known if self.known else None,
                iou=right / (right + wrong) if present else None,
                f1=2 * right / (2 * right + wrong) if present else None,
            )
        means = {}
        for measure in Score.model_fields:
            values = [value for score in each.values() if (value := getattr(score, measure)) is not None]
            means[measure] = fmean(values) if values else None
        return Scores(frames=self.frames, mean=Score(**means), affordances=each)
