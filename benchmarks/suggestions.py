"""Scores `suggest` against the shipped dictionaries, on play that it did not see.

    python -m benchmarks.suggestions [GAME...] [--frames N] [--runs FOLDER] [--models FOLDER]

Without games it scores the NES demo game, briefly. The others need AFFORDMAP_ROMS. Each is scored on the
recording `FOLDER/GAME-b` if there is one, on its own replays if it has any, and otherwise on a new exploration.
A model is used only from `--models`, where `without-GAME` must be one that never saw the game.
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import affordmap
from affordmap.games.game import Game, read_game
from affordmap.games.lookup import load_game
from affordmap.instrument.rom import ROM_SUFFIXES
from affordmap.instrument.scene import Layer
from affordmap.labeler.dictionary import Dictionary
from affordmap.labeler.frames import Frames
from affordmap.labeler.labeller import Labeller
from affordmap.labeler.labels_csv import read_dictionary
from affordmap.labeler.masks import visible_pixels
from affordmap.labeler.schema import AFFORDANCES, CHANNELS, UNKNOWN
from affordmap.labeler.suggestions.evidence import read_evidence
from affordmap.labeler.suggestions.suggest import DEFAULT_FRAMES, suggest
from affordmap.labeler.suggestions.verdicts import AVATAR
from benchmarks.common import Row, outside_folder, print_rows

SCORED_FRAMES, EXPLORED_FRAMES, BRIEF_FRAMES = 600, 30_000, 40_000


def _share(part: float, whole: float) -> float:
    return part / whole if whole else np.nan


def _avatar_pixels(frames: Frames, ours: Labeller) -> np.ndarray:
    """Sprites' pixels, by whether they are the avatar's, and by whether they are suggested to be."""
    table = np.zeros((2, 2))
    for frame in frames:
        pixels = visible_pixels(frame.owner, len(frame.placements))
        for index in np.flatnonzero((frame.placements["layer"] == Layer.SPRITE) & (pixels > 0)):
            key = ours.key(frame.placements[index], -1)
            true, said = frames.labeller.dictionary.look_up(key), ours.dictionary.look_up(key, True)
            if true:
                table[int(true.name == AVATAR), int(bool(said and said.name == AVATAR))] += pixels[index]
    return table


def _confusion(frames: Frames, ours: Labeller) -> dict[str, np.ndarray]:
    """Hits, false alarms and misses for each affordance, in pixels that the shipped dictionary knows."""
    pairs = Counter[tuple[int, int]]()
    for frame in frames:
        pixels = visible_pixels(frame.owner, len(frame.placements))
        codes = frame.placement_labels.astype(int) * (UNKNOWN + 1) + ours.labels(frame.scene)
        distinct, which = np.unique(codes, return_inverse=True)
        pairs.update(
            dict(
                zip(
                    (divmod(c, UNKNOWN + 1) for c in distinct.tolist()),
                    np.bincount(which, pixels),
                    strict=True,
                )
            )
        )
    true, said, pixels = np.array(
        [(*pair, count) for pair, count in pairs.items() if pair[0] != UNKNOWN], int
    ).T
    cases = (
        CHANNELS[true] & CHANNELS[said],
        ~CHANNELS[true] & CHANNELS[said],
        CHANNELS[true] & ~CHANNELS[said],
    )
    return dict(zip(AFFORDANCES, np.stack([pixels @ case for case in cases], axis=1), strict=True))


def score(frames: Frames, game: Game) -> Iterator[tuple[str, float]]:
    """`frames` has the shipped labels, and `game` the suggestions. A pixel left unknown counts as a miss."""
    frames, crop = frames.spread(SCORED_FRAMES), frames.labeller.crop
    dictionary = read_dictionary(game)
    everything = Labeller(game, True, crop)
    avatar = _avatar_pixels(frames, everything)
    yield "avatar IoU", _share(avatar[1, 1], avatar.sum() - avatar[0, 0])
    for name, counts in _confusion(frames, everything).items():
        yield f"{name} IoU", _share(counts[0], counts.sum())
    sure = Dictionary.of(dictionary[key] for key in read_evidence(game).confident_keys(dictionary))
    confusion = _confusion(frames, Labeller(game, True, crop, sure))
    for name in ("solid", "dangerous", "gettable"):
        hits, false_alarms, misses = confusion[name]
        yield f"confident {name} precision", _share(hits, hits + false_alarms)
        yield f"confident {name} recall", _share(hits, hits + misses)


def _rom_of(game: Game) -> Path:
    folders = [game.folder, *filter(None, [outside_folder("AFFORDMAP_ROMS")])]
    roms = (path for folder in folders for path in sorted(folder.iterdir()) if path.suffix in ROM_SUFFIXES)
    if rom := next((path for path in roms if path.stem in (game.name, "demo")), None):
        return rom
    raise SystemExit(f"set AFFORDMAP_ROMS to a folder that holds {game.name}")


def _run_of(game: Game, runs: Path | None, scratch: Path) -> Path:
    if runs and (runs / f"{game.name}-b").is_dir():
        return runs / f"{game.name}-b"
    if game.name.startswith("demo"):
        affordmap.record(_rom_of(game), game.folder / "replays", scratch / "run", jobs=1)
    else:
        affordmap.record(_rom_of(game), [], scratch / "run", explore=EXPLORED_FRAMES, seed=1, jobs=1)
    return scratch / "run"


def measure(
    name: str = "demo-nes", frames: int = BRIEF_FRAMES, runs: Path | None = None, models: Path | None = None
) -> Iterator[Row]:
    shipped, predict = load_game(name), None
    if models:
        from affordmap.model import load_predictor

        predict = load_predictor(models / f"without-{name}")
    with tempfile.TemporaryDirectory() as folder:
        scratch, started = Path(folder), time.process_time()
        suggest(
            _rom_of(shipped), scratch / "game", start=shipped.adapter.start, frames=frames, predict=predict
        )
        yield Row(f"suggest, {name}: {frames:,} frames", time.process_time() - started, "CPU s")
        truth = affordmap.open(_run_of(shipped, runs, scratch), shipped)
        for what, value in score(truth, read_game(scratch / "game")):
            if not np.isnan(value):
                yield Row(f"suggest, {name}: {what}", value, "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*")
    parser.add_argument("--frames", type=int, default=DEFAULT_FRAMES)
    parser.add_argument("--runs", type=Path)
    parser.add_argument("--models", type=Path)
    options = parser.parse_args()
    for rows in [measure(name, options.frames, options.runs, options.models) for name in options.games] or [
        measure()
    ]:
        print_rows(rows)
