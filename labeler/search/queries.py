"""Scores every frame against a query, and picks distinct moments from the best."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from affordmap.instrument.errors import AffordmapError
from affordmap.labeler.frame import Frame
from affordmap.labeler.search.filters import Filter
from affordmap.labeler.search.index import Index, Rows
from affordmap.labeler.search.vectors import EPISODE_APART, VECTOR, describe_frames, project_features

Floats = NDArray[np.float32]

WEIGHTS = {"layout": 1.0, "objects": 1.0, "cast": 2.0, "scenery": 2.0}
WEIGHTS_ACROSS_GAMES = WEIGHTS | {"cast": 0.0, "scenery": 0.0}
MODEL_WEIGHT = 1.0
"""Each part is first scaled so that it varies as much as any other over the frames searched."""
SAMPLE_FRAMES, MOST_CANDIDATES = 4096, 50_000
APART = 120
"""Game frames, within which two frames are one moment."""


class Moment(NamedTuple):
    index: Index
    position: int
    score: float
    """Less is better: the distance from the query or, for a filter alone, the sum of its gaps in pixels."""

    @property
    def frame(self) -> Frame:
        return self.index.frames[self.position]


@numba.njit(cache=True, fastmath={"reassoc", "contract"})
def _add_distances(rows: Rows, target: Floats, weights: Floats, scores: Floats) -> None:
    for number in range(len(rows)):
        if scores[number] < np.inf:
            vector, total = rows[number]["vector"], np.float32(0)
            for place in range(len(target)):
                difference = np.float32(vector[place]) - target[place]
                total += weights[place] * difference * difference
            scores[number] += total


def _variances(pieces: Sequence[Rows]) -> Floats:
    step = max(sum(map(len, pieces)) // SAMPLE_FRAMES, 1)
    variances: Floats = np.concatenate([piece["vector"][::step] for piece in pieces]).var(0, np.float32)
    return variances


def _weights(variances: Floats, parts: Sequence[tuple[int, float]]) -> Floats:
    """For each place in the vector, from each part's size and weight."""
    sizes, weights = zip(*parts, strict=True)
    totals = np.add.reduceat(variances, np.cumsum((0, *sizes[:-1])))
    return np.repeat(weights / np.maximum(totals, sizes), sizes).astype(np.float32)


def _game(frame: Frame) -> object:
    """Equal for frames that share their graphics."""
    rom = frame.recording.manifest.rom if frame.recording else None
    return frame.labeller.game.folder.resolve() if frame.labeller.game else rom and rom.sha1


def _measure(indexes: Sequence[Index], examples: Sequence[Frame], signs: Floats, scores: Floats) -> None:
    one_game = len({_game(frame) for frame in (*examples, *(index.frames[0] for index in indexes))}) == 1
    weights = WEIGHTS if one_game else WEIGHTS_ACROSS_GAMES
    spaces = [
        (
            [piece for index in indexes for piece in index.pieces],
            describe_frames(examples),
            [(VECTOR[name].itemsize, weights[name]) for name in WEIGHTS],
        )
    ]
    if model := indexes[0].model:
        rows = np.concatenate([project_features(model.features([frame.image])) for frame in examples])
        pieces = [piece for index in indexes for piece in index.model_pieces or ()]
        spaces.append((pieces, rows, [(rows.itemsize, MODEL_WEIGHT)]))
    for pieces, rows, parts in spaces:
        target, scale, start = signs @ rows["vector"], _weights(_variances(pieces), parts), 0
        for piece in pieces:
            _add_distances(piece, target, scale, scores[start : start + len(piece)])
            start += len(piece)


def _best_first(scores: Floats) -> Iterator[int]:
    """In a long recording, only the best of each few neighbours is a candidate."""
    size = -(-len(scores) // MOST_CANDIDATES)
    blocks = np.pad(scores, (0, -len(scores) % size), constant_values=np.inf).reshape(-1, size)
    candidates = np.arange(len(blocks)) * size + blocks.argmin(axis=1)
    candidates = candidates[np.isfinite(scores[candidates])]
    return iter(candidates[np.argsort(scores[candidates], kind="stable")].tolist())


def distinct_moments(
    indexes: Sequence[Index], scores: Floats, examples: Sequence[Frame], top: int, apart: int = APART
) -> list[Moment]:
    """`scores` runs through all the indexes. No moment is near in time to, or a repeat of, an earlier one or an
    example. Without examples, an unbroken stretch of frames with a finite score is one moment."""
    starts = np.cumsum([0, *(len(index.frames) for index in indexes)])
    paths = [index.frames.path.resolve() for index in indexes]
    shown = describe_frames(examples)
    looks = {(_game(frame), row["vector"].tobytes()) for frame, row in zip(examples, shown, strict=True)}
    times = [
        (frame.recording.folder.resolve() if frame.recording else None, int(row["time"]))
        for frame, row in zip(examples, shown, strict=True)
    ]
    games = [_game(index.frames[0]) for index in indexes]
    breaks = None if examples else np.cumsum(np.isinf(scores))
    moments: list[Moment] = []
    stretches = set()
    for candidate in _best_first(scores):
        number = int(starts.searchsorted(candidate, "right")) - 1
        position = candidate - int(starts[number])
        row = indexes[number].row(position)
        time, look = int(row["time"]), (games[number], row["vector"].tobytes())
        stretch = candidate if breaks is None else (number, time // EPISODE_APART, int(breaks[candidate]))
        if stretch in stretches or any(
            path == paths[number] and abs(time - at) < apart for path, at in times
        ):
            continue
        stretches.add(stretch)
        if look not in looks:
            looks.add(look)
            times.append((paths[number], time))
            moments.append(Moment(indexes[number], position, float(scores[candidate])))
            if len(moments) == top:
                break
    return moments


def search(
    indexes: Sequence[Index],
    like: Sequence[Frame] = (),
    analogy: tuple[Frame, Frame, Frame] | None = None,
    where: Filter | None = None,
    top: int = 12,
    apart: int = APART,
) -> list[Moment]:
    """The moments nearest to the mean of `like`, or to C + B - A of `analogy`, among those that pass `where`."""
    if like and analogy:
        raise AffordmapError("a search cannot be both by example and by analogy; give one of them")
    if not (like or analogy or where):
        raise AffordmapError("there is nothing to search for; give an example, an analogy or a filter")
    pieces = [piece for index in indexes for piece in index.pieces]
    scores = np.concatenate(
        [where.scores(piece["gaps"]) if where else np.zeros(len(piece), np.float32) for piece in pieces]
    )
    if examples := analogy or like:
        scores[np.isfinite(scores)] = 0
        signs = np.array([-1, 1, 1] if analogy else [1 / len(like)] * len(like), np.float32)
        _measure(indexes, examples, signs, scores)
        np.sqrt(scores, out=scores)
    return distinct_moments(indexes, scores, examples, top, apart)
