"""Returns to the rarest thing seen so far, and plays on from there for as long as that finds more."""

import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from random import Random

import numpy as np

from affordmap.instrument.errors import GameCrashed
from affordmap.instrument.exploring.archive import Archive, Spot
from affordmap.instrument.exploring.moves import BEAT, START, menu_move, play_moves
from affordmap.instrument.exploring.novelty import Novelty, describe, layout
from affordmap.instrument.replays import Command, Replay
from affordmap.instrument.scene import Scene
from affordmap.instrument.tap import Tap

ROUND = 60
"""An episode's length is a multiple of this, so that most values of `--every` divide it."""
ANCHOR_FRAMES = 300
STILL_BEATS, STILL_LAYOUTS = 8, 2
"""A picture is still if this many beats show no more layouts than a blinking prompt has."""
PATIENCE, STILL_PATIENCE = 60, 420
"""Frames without anything new that end an episode. Screens between levels have to be waited out."""


class Explorer:
    """Drives a tap that was just opened.

    `explore` makes episodes and fills `archive`. Between episodes the tap is the caller's to use:
    `go_to` and `state_of` bring back any Spot.
    """

    def __init__(self, tap: Tap, seed: int = 0, on_scene: Callable[[Scene], object] | None = None) -> None:
        """`on_scene` is shown each frame that the explorer looks at, which is one in `BEAT`."""
        self.tap = tap
        self._novelty = Novelty()
        self.archive = Archive(self._novelty)
        self._random = Random(f"explore {seed}")
        self._on_scene = on_scene
        self._power_on = zlib.compress(tap.save(), 1)
        self._begin(self._power_on, 0)
        self._frames = self._last_new_pattern = 0

    def explore(self, frames: int, start: Iterable[int] = ()) -> Iterator[Replay]:
        """Episodes of `frames` rows in all. The first ever runs from power-on, and opens with `start`."""
        opening = [int(buttons) for buttons in start]
        while frames > 0:
            state = None
            if self._frames:
                state = self._return_to(self.archive.choose())
                opening = []
            rows = self._episode(opening[:frames], frames)
            frames -= len(rows)
            if rows:
                buttons, commands = np.array(rows, np.uint16), np.zeros(len(rows), np.uint8)
                yield Replay(Path(), self.tap.rom.console, buttons, commands, state)

    def follow(self, replay: Replay) -> None:
        """Adds the places that a replay reaches to the archive."""
        state = zlib.compress(replay.start_state, 1) if replay.start_state else self._power_on
        self.tap.load(zlib.decompress(state))
        self._begin(state, 0)
        for row, (buttons, command) in enumerate(zip(replay.buttons.data, replay.commands.data, strict=True)):
            if command:
                (self.tap.reset if command == Command.RESET else self.tap.power_cycle)()
                self._begin(zlib.compress(self.tap.save(), 1), 0)
            self._step(buttons, (row + 1) % BEAT == 0)

    def go_to(self, spot: Spot) -> Scene:
        """Puts the tap at the spot, and returns the frame that was seen there."""
        self.tap.load(zlib.decompress(spot.anchor))
        for left, buttons in zip(reversed(range(len(spot.inputs))), spot.inputs, strict=True):
            self.tap.step(buttons, left == 0)
        return self.tap.scene()

    def state_of(self, spot: Spot) -> bytes:
        """The spot's save state, for `Tap.load`. This may move the tap."""
        if spot.state is None:
            self.go_to(spot)
            spot.state = zlib.compress(self.tap.save(), 1)
        return zlib.decompress(spot.state)

    def _return_to(self, spot: Spot) -> bytes:
        state = self.state_of(spot)
        self.tap.load(state)
        assert spot.state
        self._begin(spot.state, spot.depth)
        return state

    def _begin(self, anchor: bytes, depth: int) -> None:
        self._anchor, self._depth = anchor, depth
        self._inputs: list[int] = []
        self._layouts: deque[int] = deque(maxlen=STILL_BEATS)
        self._frames_without_news = 0

    @property
    def _still(self) -> bool:
        return len(self._layouts) == STILL_BEATS and len(set(self._layouts)) <= STILL_LAYOUTS

    def _episode(self, opening: list[int], most: int) -> list[int]:
        rows: list[int] = []
        moves, held = play_moves(self._random), 0
        try:
            while len(rows) < most and (len(rows) <= len(opening) or len(rows) % ROUND or not self._bored):
                if len(rows) < len(opening):
                    held, self._frames_without_news = opening[len(rows)], 0
                elif len(rows) % BEAT == 0:
                    held = self._next_move(moves, held)
                self._step(held, (len(rows) + 1) % BEAT == 0, keep=len(rows) + BEAT >= len(opening))
                rows.append(held)
        except GameCrashed:
            if not self.archive:
                raise
        return rows

    @property
    def _bored(self) -> bool:
        patience = STILL_PATIENCE if self._still else PATIENCE
        return bool(self.archive) and self._frames_without_news >= patience

    def _next_move(self, moves: Iterator[int], held: int) -> int:
        if self._still:
            return 0 if held else menu_move(self._random)
        # A title screen may be animated. The longer nothing new is drawn, the more START is worth a try.
        drought = self._frames - self._last_new_pattern
        if self._random.random() < min(0.02, drought / (self._frames + 1) * 0.02):
            return START
        return next(moves)

    def _step(self, buttons: int, look: bool, keep: bool = True) -> None:
        self.tap.step(buttons, look)
        self._inputs.append(buttons)
        self._frames += 1
        self._depth += 1
        self._frames_without_news += 1
        if look:
            self._look(keep)
        if len(self._inputs) >= ANCHOR_FRAMES:
            self._anchor, self._inputs = zlib.compress(self.tap.save(), 1), []

    def _look(self, keep: bool) -> None:
        scene = self.tap.scene()
        if self._on_scene:
            self._on_scene(scene)
        self._layouts.append(layout(scene))
        features = describe(scene)
        new = self._novelty.see(features)
        if len(new.patterns):
            self._last_new_pattern = self._frames
        if keep and (any(map(len, new)) or not self.archive):
            self._frames_without_news = 0
            self.archive.add(Spot(self._anchor, self._inputs.copy(), features, self._depth, self._still))
