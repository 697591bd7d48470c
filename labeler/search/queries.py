"""Scores every frame against a query."""

from collections.abc import Sequence

import numba
import numpy as np
from numpy.typing import NDArray

from affordmap.labeler.frame import Frame
from affordmap.labeler.search.filters import Filter
from affordmap.labeler.search.index import Index, Model, Rows
from affordmap.labeler.search.vectors import MODEL_SIZE, VECTOR, describe_frames

Floats = NDArray[np.float32]

WEIGHTS = {"layout": 1.0, "objects": 1.0, "cast": 2.0, "scenery": 2.0}
WEIGHTS_ACROSS_GAMES = WEIGHTS | {"cast": 0.0, "scenery": 0.0}
MODEL_WEIGHT = 1.0
"""Each part is first scaled so that it varies as much as any other over the frames searched."""
SAMPLE_FRAMES = 4096


@numba.njit(cache=True, fastmath={"reassoc", "contract"})
def _add_distances(rows: Rows, target: Floats, weights: Floats, scores: Floats) -> None:
    for number in range(len(rows)):
        if scores[number] < np.inf:
            vector, total = rows[number]["vector"], np.float32(0)
            for place in range(len(target)):
                difference = np.float32(vector[place]) - target[place]
                total += weights[place] * difference * difference
            scores[number] += total


def _scale(pieces: Sequence[Rows], parts: Sequence[tuple[int, float]]) -> Floats:
    """A weight for each place in the vector, from each part's size and weight."""
    step = max(sum(map(len, pieces)) // SAMPLE_FRAMES, 1)
    variances = np.concatenate([piece["vector"][::step] for piece in pieces]).var(0, np.float32)
    sizes, weights = zip(*parts, strict=True)
    totals = np.add.reduceat(variances, np.cumsum((0, *sizes[:-1])))
    return np.repeat(weights / np.maximum(totals, sizes), sizes).astype(np.float32)


def _is_one_game(frames: Sequence[Frame]) -> bool:
    """Whether they share their graphics: they have one ROM, or one game folder."""
    roms = {
        f.recording.manifest.rom.sha1 if f.recording and f.recording.manifest.rom else None for f in frames
    }
    games = {f.labeller.game.folder.resolve() if f.labeller.game else None for f in frames}
    return any(len(kinds) == 1 and None not in kinds for kinds in (roms, games))


def label_scale(indexes: Sequence[Index], weights: dict[str, float] = WEIGHTS) -> Floats:
    """With it, the squared distance between two random frames averages twice the sum of the weights."""
    pieces = [piece for index in indexes for piece in index.pieces]
    return _scale(pieces, [(VECTOR[name].itemsize, weights[name]) for name in VECTOR.names or ()])


def filter_scores(indexes: Sequence[Index], where: Filter | None) -> Floats:
    """For all the frames of all the indexes. It is infinite where the filter fails."""
    pieces = (piece for index in indexes for piece in index.pieces)
    return np.concatenate(
        [where.scores(p["gaps"]) if where else np.zeros(len(p), np.float32) for p in pieces]
    )


def distances(
    indexes: Sequence[Index],
    examples: Sequence[Frame],
    signs: Sequence[float],
    where: Filter | None = None,
    model: Model | None = None,
) -> Floats:
    """From the sum of the examples' vectors, each times its sign. Two random frames are about 1 apart."""
    scores = filter_scores(indexes, where)
    scores[np.isfinite(scores)] = 0
    weights = (
        WEIGHTS
        if _is_one_game([*examples, *(index.frames[0] for index in indexes)])
        else WEIGHTS_ACROSS_GAMES
    )
    pieces = [piece for index in indexes for piece in index.pieces]
    spaces = [(pieces, describe_frames(examples), label_scale(indexes, weights))]
    if model:
        pieces = [piece for index in indexes for piece in index.model_pieces]
        spaces.append((pieces, model.describe(examples), _scale(pieces, [(MODEL_SIZE, MODEL_WEIGHT)])))
    for pieces, rows, scale in spaces:
        target, start = np.array(signs, np.float32) @ rows["vector"], 0
        for piece in pieces:
            _add_distances(piece, target, scale, scores[start : start + len(piece)])
            start += len(piece)
    scores /= 2 * (sum(weights.values()) + MODEL_WEIGHT * bool(model))
    return np.sqrt(scores, out=scores)
