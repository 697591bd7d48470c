"""Picks distinct moments from the frames that score best."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from affordmap.labeler.frame import Frame
from affordmap.labeler.search.index import Index
from affordmap.labeler.search.queries import WEIGHTS, Floats, label_scale
from affordmap.labeler.search.vectors import describe_frames

APART = 120
"""Game frames, within which two frames are one moment."""
ALIKE, ALIKE_WITHOUT_EXAMPLES = 0.1, 0.3
"""Frames nearer than this are one moment, whenever they were played. Two random frames are about 1 apart."""
MOST_CANDIDATES = 20_000


class Moment(NamedTuple):
    frame: Frame
    run: Path
    score: float
    """Less is better: the distance from the query or, for a filter alone, the sum of its gaps in pixels."""


def _best_first(scores: Floats) -> NDArray[np.int64]:
    """Where very many frames pass, only the best of each few neighbours is a candidate."""
    passing = np.flatnonzero(np.isfinite(scores))
    size = max(-(-len(passing) // MOST_CANDIDATES), 1)
    blocks = np.pad(scores[passing], (0, -len(passing) % size), constant_values=np.inf).reshape(-1, size)
    candidates = passing[np.arange(len(blocks)) * size + blocks.argmin(axis=1)]
    return candidates[np.argsort(scores[candidates], kind="stable")]


def distinct_moments(
    indexes: Sequence[Index], scores: Floats, examples: Sequence[Frame], top: int, apart: int = APART
) -> list[Moment]:
    """No moment is near in time to, or a repeat of, a better one or an example. `apart=0` keeps every frame.

    `scores` runs through all the indexes.
    """
    candidates = _best_first(scores)
    starts = np.cumsum([0, *(len(index.frames) for index in indexes)])
    runs = starts.searchsorted(candidates, "right") - 1
    positions = candidates - starts[runs]
    rows = np.empty(len(candidates), indexes[0].pieces[0].dtype)
    for number, index in enumerate(indexes):
        rows[runs == number] = index.rows(positions[runs == number])
    scale = np.sqrt(label_scale(indexes) / np.float32(2 * sum(WEIGHTS.values())))
    points = rows["vector"] * scale
    lengths, times = np.einsum("ij,ij->i", points, points), rows["time"].copy()
    alike = ALIKE if examples else ALIKE_WITHOUT_EXAMPLES
    folders = [index.frames.path.resolve() for index in indexes]
    is_open = np.ones(len(candidates), bool)

    def close_around(row: np.void, folder: Path | None) -> None:
        point = row["vector"] * scale
        in_run = np.array([folder == other for other in folders])[runs]
        is_open[in_run & (np.abs(times - row["time"]) < apart)] = False
        is_open[lengths - 2 * (points @ point) + point @ point < alike**2] = False

    for frame, row in zip(examples, describe_frames(examples), strict=True) if apart else ():
        close_around(row, frame.recording.folder.resolve() if frame.recording else None)
    moments: list[Moment] = []
    while len(moments) < top and is_open.any():
        best = int(is_open.argmax())
        frames = indexes[runs[best]].frames
        moments.append(Moment(frames[positions[best]], frames.path, float(scores[candidates[best]])))
        is_open[best] = False
        if apart:
            close_around(rows[best], folders[runs[best]])
    return moments
