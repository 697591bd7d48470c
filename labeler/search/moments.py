"""Picks distinct moments from the frames that score best."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from affordmap.labeler.frame import Frame
from affordmap.labeler.search.index import Index, locate, rows_at
from affordmap.labeler.search.queries import WEIGHTS, Floats, label_scale, shortlist
from affordmap.labeler.search.vectors import describe_frames

APART = 120
"""Game frames, within which two frames are one moment."""
ALIKE, ALIKE_WITHOUT_EXAMPLES = 0.1, 0.3
"""Frames nearer than this are one moment, whenever they were played. Two random frames are about 1 apart."""


class Moment(NamedTuple):
    frame: Frame
    run: Path
    score: float
    """Less is better: the distance from the query or, for a filter alone, the sum of its gaps in pixels."""


class _Candidates:
    """Frames in the order of their scores. Each is open until a frame near it is taken."""

    def __init__(self, indexes: Sequence[Index], scores: Floats) -> None:
        chosen = shortlist(scores)
        self.scores, self.rows = scores[chosen], rows_at(indexes, chosen)
        self.runs, self.positions = locate(indexes, chosen)
        self._scale = np.sqrt(label_scale(indexes) / np.float32(2 * sum(WEIGHTS.values())))
        self._points, self._times = self.rows["vector"] * self._scale, self.rows["time"].copy()
        self._lengths = np.einsum("ij,ij->i", self._points, self._points)
        self._folders = [index.frames.path.resolve() for index in indexes]
        self._novelty = np.full(len(chosen), np.inf, np.float32)
        """The squared distance from the nearest frame taken."""
        self.is_open = np.ones(len(chosen), bool)

    def best(self) -> int:
        """Of those that tie, as many do under a filter, the least like any taken so far."""
        tied = self.is_open & (self.scores == self.scores[self.is_open.argmax()])
        return int(np.where(tied, self._novelty, -np.inf).argmax())

    def close_neighbours(self, frame: Frame, row: np.void, apart: int) -> None:
        folder = frame.recording and frame.recording.folder.resolve()
        in_run = np.array([folder == other for other in self._folders])[self.runs]
        self.is_open &= ~in_run | (np.abs(self._times - row["time"]) >= apart)

    def close_repeats(self, row: np.void, alike: float) -> None:
        point = row["vector"] * self._scale
        np.minimum(
            self._novelty, self._lengths - 2 * (self._points @ point) + point @ point, out=self._novelty
        )
        self.is_open &= self._novelty >= alike**2


def distinct_moments(
    indexes: Sequence[Index],
    scores: Floats,
    top: int,
    apart: int = APART,
    like: Sequence[Frame] = (),
    analogy: Sequence[Frame] = (),
) -> list[Moment]:
    """`scores` runs through all the indexes. At `apart=0`, every frame is a moment.

    Otherwise no moment is near in time to a better one or to a given frame, and none repeats a better one.
    A repeat of an example is a fine answer, but a repeat of an analogy's frame is none.
    """
    candidates, given = _Candidates(indexes, scores), [*like, *analogy]
    alike = ALIKE if given else ALIKE_WITHOUT_EXAMPLES
    for frame, row in zip(given, describe_frames(given), strict=True):
        candidates.close_neighbours(frame, row, apart)
        if analogy and apart:
            candidates.close_repeats(row, alike)
    moments: list[Moment] = []
    while len(moments) < top and candidates.is_open.any():
        best = candidates.best()
        frames, row = indexes[candidates.runs[best]].frames, candidates.rows[best]
        moments.append(
            Moment(frames[candidates.positions[best]], frames.path, float(candidates.scores[best]))
        )
        candidates.is_open[best] = False
        if apart:
            candidates.close_neighbours(moments[-1].frame, row, apart)
            candidates.close_repeats(row, alike)
    return moments
