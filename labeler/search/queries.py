"""Scores every frame against a query."""

from collections.abc import Sequence

import numba
import numpy as np
from numpy.typing import NDArray

from affordmap.labeler.frame import Frame
from affordmap.labeler.search.filters import Filter
from affordmap.labeler.search.index import Index, Model, Rows, rows_at
from affordmap.labeler.search.vectors import MODEL_SIZE, VECTOR, describe_frames

Floats = NDArray[np.float32]

WEIGHTS = {"layout": 1.0, "objects": 1.0, "nearness": 0.25, "cast": 2.0, "scenery": 2.0}
WEIGHTS_ACROSS_GAMES = {"layout": 1.0, "objects": 0.25, "nearness": 0.5, "cast": 0.0, "scenery": 0.0}
MODEL_WEIGHT = 1.0
"""Each part is first scaled so that it varies as much as any other over the frames searched."""
LEAST_VARIANCE = {"layout": 2000, "objects": 200, "nearness": 2000, "cast": 250, "scenery": 500}
LEAST_MODEL_VARIANCE = 64
"""A part that hardly varies, such as one room's scenery with a score in it, is not scaled up without bound."""
SAMPLE_FRAMES, SHORTLIST = 4096, 20_000
STRAY_TICKS, UNCUT_SHARE, DAMPING = 30, 0.8, 3.0
"""The largest strays are changes of room, and are left out. The more damping, the less is shrunk."""


@numba.njit(cache=True, fastmath={"reassoc", "contract"})
def _add_distances(rows: Rows, target: Floats, weights: Floats, scores: Floats) -> None:
    for number in range(len(rows)):
        if scores[number] < np.inf:
            vector, total = rows[number]["vector"], np.float32(0)
            for place in range(len(target)):
                difference = np.float32(vector[place]) - target[place]
                total += weights[place] * difference * difference
            scores[number] += total


def _sample_step(pieces: Sequence[Rows]) -> int:
    return max(sum(map(len, pieces)) // SAMPLE_FRAMES, 1)


def _scale(pieces: Sequence[Rows], parts: Sequence[tuple[int, float, int]]) -> Floats:
    """A weight for each place in the vector, from each part's size, weight and least variance."""
    step = _sample_step(pieces)
    variances = np.concatenate([piece["vector"][::step] for piece in pieces]).var(0, np.float32)
    sizes, weights, least = zip(*parts, strict=True)
    totals = np.add.reduceat(variances, np.cumsum((0, *sizes[:-1])))
    return np.repeat(weights / np.maximum(totals, least), sizes).astype(np.float32)


def _is_one_game(frames: Sequence[Frame]) -> bool:
    """Whether they share their graphics: they have one ROM, or one game folder."""
    roms = {
        f.recording.manifest.rom.sha1 if f.recording and f.recording.manifest.rom else None for f in frames
    }
    games = {f.labeller.game.folder.resolve() if f.labeller.game else None for f in frames}
    return any(len(kinds) == 1 and None not in kinds for kinds in (roms, games))


def label_scale(indexes: Sequence[Index], weights: dict[str, float] = WEIGHTS) -> Floats:
    """With it, the squared distance between two random frames averages up to twice the sum of the weights."""
    pieces = [piece for index in indexes for piece in index.pieces]
    return _scale(
        pieces, [(VECTOR[name].itemsize, weights[name], LEAST_VARIANCE[name]) for name in VECTOR.names or ()]
    )


def filter_scores(indexes: Sequence[Index], where: Filter | None) -> Floats:
    """For all the frames of all the indexes. It is infinite where the filter fails, and for a blank screen."""
    pieces = (piece for index in indexes for piece in index.pieces)
    return np.concatenate(
        [np.where(p["blank"], np.float32(np.inf), where.scores(p["gaps"]) if where else 0) for p in pieces]
    )


def shortlist(scores: Floats) -> NDArray[np.int64]:
    """The frames with a finite score, best first. Where they are very many, the best of each few neighbours."""
    passing = np.flatnonzero(np.isfinite(scores))
    size = max(-(-len(passing) // SHORTLIST), 1)
    blocks = np.pad(scores[passing], (0, -len(passing) % size), constant_values=np.inf).reshape(-1, size)
    chosen = passing[np.arange(len(blocks)) * size + blocks.argmin(axis=1)]
    return chosen[np.argsort(scores[chosen], kind="stable")]


def _steadying(pieces: Sequence[Rows], scale: Floats) -> Floats:
    """A matrix that scales vectors, and shrinks the directions in which they stray within half a second.

    B - A holds the change that is meant, and also wherever the camera and the enemies happened to be.
    """
    step, strays = _sample_step(pieces), []
    for piece in pieces:
        times = piece["time"]
        early = np.arange(0, len(piece), step)
        late = times.searchsorted(times[early] + STRAY_TICKS).clip(max=len(piece) - 1)
        soon = np.abs(times[late] - times[early]) <= 2 * STRAY_TICKS
        strays.append(
            np.subtract(piece["vector"][late[soon]], piece["vector"][early[soon]], dtype=np.float32)
        )
    root = np.sqrt(scale)
    moves = np.concatenate(strays) * root
    lengths = np.einsum("ij,ij->i", moves, moves)
    moves = moves[lengths <= np.quantile(lengths, UNCUT_SHARE)] if len(moves) else moves
    spreads, directions = np.linalg.eigh(moves.T @ moves)
    steadying: Floats = root[:, None] * directions / np.sqrt(1 + spreads / (DAMPING * spreads.mean() or 1))
    return steadying


def _add_space(pieces: Sequence[Rows], target: Floats, scale: Floats, scores: Floats) -> None:
    start = 0
    for piece in pieces:
        _add_distances(piece, target, scale, scores[start : start + len(piece)])
        start += len(piece)


def distances(
    indexes: Sequence[Index],
    examples: Sequence[Frame],
    signs: Sequence[float],
    where: Filter | None = None,
    model: Model | None = None,
) -> Floats:
    """From the sum of the examples' vectors, each times its sign. Two random frames are about 1 apart."""
    scores, factors = filter_scores(indexes, where), np.array(signs, np.float32)
    scores[np.isfinite(scores)] = 0
    one_game = _is_one_game([*examples, *(index.frames[0] for index in indexes)])
    weights = WEIGHTS if one_game else WEIGHTS_ACROSS_GAMES
    pieces = [piece for index in indexes for piece in index.pieces]
    target, scale = factors @ describe_frames(examples)["vector"], label_scale(indexes, weights)
    _add_space(pieces, target, scale, scores)
    if min(signs) < 0:
        chosen = shortlist(scores)
        offsets = (rows_at(indexes, chosen)["vector"] - target) @ _steadying(pieces, scale)
        scores[:] = np.inf
        scores[chosen] = np.einsum("ij,ij->i", offsets, offsets)
    if model:
        pieces = [piece for index in indexes for piece in index.model_pieces]
        scale = _scale(pieces, [(MODEL_SIZE, MODEL_WEIGHT, LEAST_MODEL_VARIANCE)])
        _add_space(pieces, factors @ model.describe(examples)["vector"], scale, scores)
    scores /= 2 * (sum(weights.values()) + MODEL_WEIGHT * bool(model))
    return np.sqrt(scores, out=scores)
