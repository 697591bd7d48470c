"""Moment search: analogies on the demo games against raw pixels, and queries over a million frames."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

import affordmap
from affordmap.games.demo.memory import Item, Mode, read_state
from affordmap.instrument.replays import read_replay
from affordmap.instrument.rom import load_rom
from affordmap.instrument.tap import open_tap
from affordmap.labeler.frames import Frames
from affordmap.labeler.search.filters import Filter
from affordmap.labeler.search.index import PIECE_FRAMES, Index, open_index
from affordmap.labeler.search.queries import Moment, distinct_moments, search
from affordmap.labeler.search.vectors import describe_frames
from benchmarks.common import DEMO_ROMS, Row, cpu_seconds, print_rows

ROOMS, ANALOGIES, TOP = 4, 200, 5
MILLION = 1_000_000
NOT_PLAYING = -1, -1
PIXEL_SHRINK = 4


def rooms_and_items(rom_path: Path, frames: Frames) -> NDArray[np.int64]:
    """For each frame of a demo's recording, the room and the item held, from the game's RAM."""
    assert frames.recording
    rom, states = load_rom(rom_path), []
    for episode in frames.recording.manifest.episodes:
        with open_tap(rom) as tap:
            for buttons in read_replay(episode.source, rom).buttons.tolist():
                state = read_state(tap)
                states.append((state["room"], state["item"]) if state["mode"] == Mode.PLAY else NOT_PLAYING)
                tap.step(buttons, watch=False)
    return np.array(states, np.int64)


def analogies(
    states: NDArray[np.int64], count: int, seed: int
) -> Iterator[tuple[list[int], tuple[int, int]]]:
    """A and B differ in the item, and A and C in the room. Each is any frame of its state."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        (room, other_room), (item, other_item) = (random.choice(n, 2, False) for n in (ROOMS, len(Item)))
        given = (room, item), (room, other_item), (other_room, item)
        yield (
            [int(random.choice(np.flatnonzero((states == state).all(1)))) for state in given],
            (other_room, other_item),
        )


def _first_right(moments: list[Moment], states: NDArray[np.int64], answer: tuple[int, int]) -> int:
    """Its rank from 0, or TOP."""
    return next(
        (rank for rank, moment in enumerate(moments) if tuple(states[moment.position]) == answer), TOP
    )


def _accuracy(name: str, index: Index, states: NDArray[np.int64]) -> Iterator[Row]:
    frames, shrink = index.frames, 1 / PIXEL_SHRINK
    small = (
        cv2.resize(frame.image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA) for frame in frames
    )
    pixels = np.array([image.ravel() for image in small], np.float32) / 255
    questions = list(analogies(states, ANALOGIES, seed=1))
    targets = np.array([pixels[c] + pixels[b] - pixels[a] for (a, b, c), _ in questions])
    pixel_scores = np.einsum("ij,ij->i", pixels, pixels) - 2 * targets @ pixels.T
    ranks = []
    for ((a, b, c), answer), scores in zip(questions, pixel_scores, strict=True):
        examples = frames[a], frames[b], frames[c]
        found = search([index], analogy=examples, top=TOP), distinct_moments([index], scores, examples, TOP)
        ranks.append([_first_right(moments, states, answer) for moments in found])
    for what, top in (("in the top five", TOP), ("first", 1)):
        ours, baseline = 100 * (np.array(ranks) < top).mean(axis=0)
        yield Row(f"{name}: analogies with the right moment {what}", ours, "%", "raw pixels", baseline)


def _speed(index: Index, folder: Path) -> Iterator[Row]:
    """The demo's rows, repeated with noise as separate episodes, in files that each query maps afresh."""
    rows, random, paths = np.resize(index.pieces[0], PIECE_FRAMES), np.random.default_rng(0), []
    for number in range(-(-MILLION // PIECE_FRAMES)):
        rows["time"] += 1 << 50
        piece = rows.copy()
        piece["vector"] ^= random.integers(2, size=piece["vector"].shape[1], dtype=np.int8)
        paths.append(folder / f"{number}.npy")
        np.save(paths[-1], piece)
    frames = index.frames.select(np.arange(len(paths) * PIECE_FRAMES) % PIECE_FRAMES % len(index.frames))
    a, b, c = (index.frames[position] for position in (300, 600, 1000))
    queries = {
        "by example": {"like": [a]},
        "by analogy": {"analogy": (a, b, c)},
        "by filter": {"where": Filter("gettable within 16 pixels of dangerous")},
    }

    def run(query: dict) -> None:
        pieces = [np.asarray(np.load(path, mmap_mode="r")) for path in paths]
        search([replace(index, frames=frames, pieces=pieces)], **query)

    for what, query in queries.items():
        seconds = cpu_seconds(lambda query=query: run(query))
        yield Row(f"a query {what} over {len(frames):,} frames", seconds, "s", "the target", 1.0)


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        for rom in DEMO_ROMS:
            run = Path(scratch, rom.parent.name)
            affordmap.record(rom, rom.parent / "replays", run, jobs=1)
            frames = affordmap.open(run)
            describe_frames(frames[100:101])
            started = time.process_time()
            index = open_index(frames)
            rate = len(frames) / (time.process_time() - started)
            reading = len(frames) / cpu_seconds(lambda frames=frames: [f.labels.size for f in frames], 1)
            yield Row(f"{run.name}: indexing", rate, "frames/s", "reading labels", reading)
            yield from _accuracy(run.name, index, rooms_and_items(rom, frames))
        yield from _speed(index, Path(scratch))


if __name__ == "__main__":
    print_rows(measure())
