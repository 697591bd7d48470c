"""A recording's rows, kept in its folder in pieces that are named for all that they follow from."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from affordmap.instrument.batch import run_jobs
from affordmap.instrument.errors import AffordmapError
from affordmap.instrument.files import atomic_path
from affordmap.labeler.frames import Frames
from affordmap.labeler.labeller import Labeller
from affordmap.labeler.search.vectors import MODEL_ROW, ROW, Features, describe_frames, project_features

FOLDER = "search-index"
VERSION = 1
PIECE_FRAMES, MODEL_BATCH = 8192, 32

Rows = NDArray[np.void]
Progress = Callable[[int, int], None]


class Model(NamedTuple):
    features: Features
    identity: str
    """Anything that changes when the model does, such as a hash of its weights."""

    def describe(self, frames: Frames) -> Rows:
        rows = []
        for start in range(0, len(frames), MODEL_BATCH):
            images = (frame.image for frame in frames[start : start + MODEL_BATCH])
            rows += [project_features(self.features(list(alike))) for _, alike in groupby(images, np.shape)]
        return np.concatenate(rows)


@dataclass(frozen=True, eq=False)
class Index:
    frames: Frames
    pieces: list[Rows]
    model_pieces: list[Rows] | None = None
    model: Model | None = None

    def row(self, position: int) -> np.void:
        row: np.void = self.pieces[position // PIECE_FRAMES][position % PIECE_FRAMES]
        return row


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _labels_identity(labeller: Labeller) -> str:
    entries = [
        (*entry.key, int(entry.affordances), entry.source, entry.name)
        for entry in labeller.dictionary.values()
    ]
    adapter = labeller.game.adapter if labeller.game else None
    return _digest(entries, adapter and (adapter.regions, adapter.crop), labeller.suggested, labeller.crop)


def _path(piece: Frames, kind: str, identity: str) -> Path | None:
    """None for frames whose rows are not kept: a VGAC folder's, or a selection's."""
    recording, indices = piece.recording, piece.indices
    if recording is None or not isinstance(indices, range) or indices.step != 1:
        return None
    first, last = recording.episode_of(indices[0]), recording.episode_of(indices[-1])
    episodes = [(episode.key, episode.shards) for episode in recording.manifest.episodes[first : last + 1]]
    key = _digest(identity, episodes, first, indices.start - recording.episode_starts[first], len(indices))
    return recording.folder / FOLDER / f"{kind}-v{VERSION}-{key}.npy"


def _load(path: Path | None, dtype: np.dtype[np.void], length: int) -> Rows | None:
    """A piece that is missing or damaged is made again."""
    with suppress(OSError, ValueError, EOFError):
        rows = np.asarray(np.load(path, mmap_mode="r")) if path else None
        if rows is not None and (rows.dtype, rows.shape) == (dtype, (length,)):
            return rows
    return None


def _save(path: Path | None, rows: Rows) -> Rows:
    """Where the folder cannot be written, the rows last for this search only."""
    if path is None or not os.access(path.parent if path.parent.exists() else path.parent.parent, os.W_OK):
        return rows
    with atomic_path(path) as partial_file:
        np.save(partial_file, rows)
    return np.asarray(np.load(path, mmap_mode="r"))


def _pieces(
    frames: Frames,
    kind: str,
    identity: str,
    dtype: np.dtype[np.void],
    describe: Callable[[list[Frames]], Iterable[tuple[int, Rows | AffordmapError]]],
    progress: Progress,
) -> list[Rows]:
    pieces = [frames[start : start + PIECE_FRAMES] for start in range(0, len(frames), PIECE_FRAMES)]
    paths = [_path(piece, kind, identity) for piece in pieces]
    loaded = (_load(path, dtype, len(piece)) for path, piece in zip(paths, pieces, strict=True))
    done = {number: rows for number, rows in enumerate(loaded) if rows is not None}
    missing = [number for number in range(len(pieces)) if number not in done]
    if missing and paths[0] and len(frames) == len(frames.store):
        for stale in set(paths[0].parent.glob(f"{kind}-v*.npy")).difference(paths):
            with suppress(OSError):
                stale.unlink()
    for position, rows in describe([pieces[number] for number in missing]):
        if isinstance(rows, AffordmapError):
            raise rows
        done[missing[position]] = _save(paths[missing[position]], rows)
        progress(min(len(done) * PIECE_FRAMES, len(frames)), len(frames))
    return [done[number] for number in range(len(pieces))]


def _describe(jobs: int | None, pieces: list[Frames]) -> Iterator[tuple[int, Rows | AffordmapError]]:
    alone = 1 in (jobs, len(pieces))
    return enumerate(map(describe_frames, pieces)) if alone else run_jobs(describe_frames, pieces, jobs)


def open_index(
    frames: Frames,
    model: Model | None = None,
    jobs: int | None = None,
    progress: Progress = lambda done, total: None,
) -> Index:
    """Makes the pieces that are missing, or that were made from other frames, labels or weights."""
    if not len(frames):
        raise AffordmapError(f"{frames.path} has no frames to search; record some first")
    pieces = _pieces(
        frames, "labels", _labels_identity(frames.labeller), ROW, partial(_describe, jobs), progress
    )
    if model is None:
        return Index(frames, pieces)
    model_pieces = _pieces(
        frames,
        "model",
        model.identity,
        MODEL_ROW,
        lambda some: enumerate(map(model.describe, some)),
        progress,
    )
    return Index(frames, pieces, model_pieces, model)
