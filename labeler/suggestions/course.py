"""The avatar's course through a journal, as arrays with one item a moment."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from affordmap.instrument.exploring.moves import DOWN, A, B
from affordmap.instrument.patterns import BLOCK_SIZE, SIZE, pattern_pixels
from affordmap.instrument.scene import FLIP_X, FLIP_Y
from affordmap.labeler.schema import Affordance
from affordmap.labeler.suggestions.avatar import Avatar
from affordmap.labeler.suggestions.boxes import Box
from affordmap.labeler.suggestions.journal import Figure, Journal, Moment

PRESS_LASTS = 6
"""Moments for which a press of A or B may still be having its effect."""


class Finding(NamedTuple):
    """A reason to give a thing an affordance, and the moment that shows it best."""

    affordance: Affordance
    confidence: float
    sentence: str
    moment: int | None = None
    box: Box | None = None


def certainty(cases: float, doubt: float = 1) -> float:
    """Rises from one half with the cases that agree. With the default doubt, two cases are confident."""
    return 1 - 0.5 * doubt / (doubt + cases * (cases + 1) / 3 + 1e-9) - 0.01


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def places(count: int) -> str:
    return "1 place" if count == 1 else f"{count} places"


class Course:
    def __init__(self, journal: Journal, avatar: Avatar) -> None:
        self.journal, self.avatar, self.moments = journal, avatar, journal.moments
        self.pixels = pattern_pixels(journal.looks)
        for flip, axis in ((FLIP_X, 2), (FLIP_Y, 1)):
            flipped = journal.looks["flags"] & flip > 0
            self.pixels[flipped] = np.flip(self.pixels[flipped], axis)
        self.flat = np.ptp(self.pixels, axis=(1, 2)) == 0
        self._ink = cache(self._ink_of_parts)

        self.previous = np.array([moment.previous for moment in self.moments])
        self.cut = np.array([moment.cut or moment.previous < 0 for moment in self.moments])
        self.buttons = np.array([moment.buttons for moment in self.moments])
        self.trial_end = np.concatenate([np.full(len(trial), trial.stop) for trial in journal.trials])
        self.seen = np.array([moment.avatar is not None for moment in self.moments])
        self.posed = np.array([self._is_posed(moment) for moment in self.moments])
        """In a pose that it is known to live through."""
        self.place = np.array([self._place(moment) for moment in self.moments])
        """The x of its middle and the y of its bottom, in the room."""
        self.steady = self.posed & self.posed[self.previous] & ~self.cut
        self.step = np.where(self.steady[:, None], self.place - self.place[self.previous], 0)
        falling = self.step[:, 1] > 1
        self.gravity = bool((falling & (self.buttons & DOWN == 0)).sum() > 0.5 * falling.sum())
        pressed = self.buttons & ~self.buttons[self.previous] & (B if self.gravity else A | B) > 0
        self.acting = self.since(pressed) < PRESS_LASTS

    def _is_posed(self, moment: Moment) -> bool:
        return bool(moment.avatar) and all(
            map(self.avatar.knows, moment.avatar.looks if moment.avatar else ())
        )

    @staticmethod
    def _place(moment: Moment) -> tuple[int, int]:
        box = moment.avatar.box if moment.avatar else Box(0, 0, 0, 0)
        return box.x + moment.camera[0], box.bottom + moment.camera[1]

    def since(self, events: np.ndarray) -> np.ndarray:
        """For each moment, how many ago the last of the events was, on the way that led to it."""
        ages = [len(events)] * len(events)
        for number, (event, previous) in enumerate(zip(events.tolist(), self.previous.tolist(), strict=True)):
            if event or previous >= 0:
                ages[number] = 0 if event else ages[previous] + 1
        return np.array(ages)

    def back_from(self, number: int, count: int) -> list[int]:
        """This moment and those that led to it, the latest first."""
        numbers: list[int] = []
        while number >= 0 and len(numbers) < count:
            numbers.append(number)
            number = self.moments[number].previous
        return numbers

    def ahead_of(self, number: int, count: int) -> slice:
        """This moment and those after it in its trial."""
        return slice(number, min(number + count, self.trial_end.item(number)))

    def sightings(self, chosen: np.ndarray) -> Iterator[tuple[int, Moment, Figure]]:
        for number in np.flatnonzero(chosen).tolist():
            if avatar := self.moments[number].avatar:
                yield number, self.moments[number], avatar

    def ink(self, figure: Figure) -> Box:
        """The box round its opaque pixels."""
        return self._ink(figure.parts).moved(figure.box.left, figure.box.top)

    def _ink_of_parts(self, parts: tuple[tuple[int, int, int], ...]) -> Box:
        boxes = []
        for look, x, y in parts:
            rows, columns = np.nonzero(self.pixels[look])
            boxes.append(
                Box(*map(int, (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1))).moved(x, y)
            )
        return Box.around(boxes)

    def block_box(self, moment: Moment, cell: tuple[int, int]) -> Box:
        """The 16×16 block that a cell is part of."""
        tile, corner = moment.view.box(*cell), int(self.journal.looks["corner"][moment.view.looks[cell]])
        left, top = tile.left - SIZE * (corner % 2), tile.top - SIZE * (corner // 2)
        return Box(left, top, left + BLOCK_SIZE, top + BLOCK_SIZE)

    def survey(self) -> list[int]:
        """One moment of play for each part of each room, from the middle of the time spent there."""
        parts: dict[tuple[int, int, int], list[int]] = {}
        for number, moment, _ in self.sightings(self.steady & self.step.any(axis=1)):
            parts.setdefault((moment.room, moment.camera[0] // 48, moment.camera[1] // 48), []).append(number)
        return [numbers[len(numbers) // 2] for numbers in parts.values() if len(numbers) > 3]
