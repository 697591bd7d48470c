"""Plays a game a moment at a time into a journal, keeping track of the camera, the room and the avatar."""

import zlib
from dataclasses import dataclass, field, replace

import numpy as np

from affordmap.instrument.console import Console
from affordmap.instrument.scene import Scene
from affordmap.instrument.tap import Tap
from affordmap.labeler.camera import scroll_between
from affordmap.labeler.suggestions.avatar import Avatar
from affordmap.labeler.suggestions.boxes import Box
from affordmap.labeler.suggestions.journal import STRIDE, Journal, Looks, Moment, View

TELEPORT = 48
"""A jump of more pixels than this in one moment is to somewhere else."""
SAME_ROOM_SHARE = 0.7
SAVE_EVERY = {Console.NES: 0, Console.GAMEBOY: 40}
"""In moments. PyBoy takes as long to save a state as to run a hundred frames."""


@dataclass(frozen=True)
class Bookmark:
    """A moment to return to: an earlier state, deflated, and the buttons for each moment since."""

    state: bytes = field(repr=False)
    inputs: tuple[int, ...] = ()
    moment: int = -1
    last_box: Box | None = None
    """Where the avatar was last seen."""
    unseen: int = 0
    """Moments since then."""


class Session:
    def __init__(self, tap: Tap) -> None:
        self.tap = tap
        self.journal = Journal(tap.shape)
        self.avatar = Avatar(self.journal)
        self.frames = 0
        """Emulated so far."""
        self._arrivals: list[tuple[View, Scene]] = []
        self.begin_here()

    def begin_here(self) -> None:
        """Starts a trial from wherever the tap has been put."""
        self.here = Bookmark(zlib.compress(self.tap.save(), 1))
        self._begin()

    def return_to(self, mark: Bookmark) -> None:
        """Starts a trial."""
        self.tap.load(zlib.decompress(mark.state))
        for buttons in mark.inputs:
            self._run(buttons, watch=False)
        self.here = mark
        self._begin()

    def _begin(self) -> None:
        journal = self.journal
        journal.trials.append(range(len(journal.moments), len(journal.moments)))
        self._ram = self.tap.work_ram()
        self._scene: Scene | None = journal.repaint(self.now)[1] if self.here.moment >= 0 else None
        self.avatar.lose_track()

    @property
    def now(self) -> Moment:
        return self.journal.moments[self.here.moment]

    def bookmark(self, save: bool = False) -> Bookmark:
        if self.here.inputs and (save or len(self.here.inputs) > SAVE_EVERY[self.tap.rom.console]):
            self.here = replace(self.here, state=zlib.compress(self.tap.save(), 1), inputs=())
        return self.here

    def _run(self, buttons: int, watch: bool) -> None:
        for frame in range(STRIDE):
            self.frames += 1
            self.tap.step(buttons, watch and frame == STRIDE - 1)

    def step(self, buttons: int) -> Moment:
        self._run(buttons, watch=True)
        scene, journal, here = self.tap.scene(), self.journal, self.here
        moment = journal.describe(scene, here.moment, buttons)
        if self._scene:
            self._follow_camera(moment, self._scene, scene)
        self.avatar.pick_out(moment, here.last_box, here.unseen == 0)
        if moment.avatar:
            jumped = here.last_box and here.last_box.distance(moment.avatar.box) > TELEPORT + 8 * min(
                here.unseen, 4
            )
            if moment.room < 0 or jumped:
                moment.cut, (moment.room, moment.camera) = True, self._recognise(moment.view, scene)
        journal.moments.append(moment)
        journal.trials[-1] = range(journal.trials[-1].start, len(journal.moments))
        ram = self.tap.work_ram()
        journal.note_writes(self._ram, ram)
        self._scene, self._ram = scene, ram
        sighting = (moment.avatar.box, 0) if moment.avatar else (here.last_box, here.unseen + 1)
        self.here = Bookmark(here.state, (*here.inputs, buttons), len(journal.moments) - 1, *sighting)
        return moment

    def _follow_camera(self, moment: Moment, before: Scene, after: Scene) -> None:
        last = self.now
        dx, dy, moment.cut = (0, 0, False) if moment.view is last.view else scroll_between(before, after)
        if not moment.cut:
            moment.room, moment.camera = last.room, (last.camera[0] + dx, last.camera[1] + dy)

    def _recognise(self, view: View, scene: Scene) -> tuple[int, tuple[int, int]]:
        """The room, and the camera's place in it."""
        for room, (first_view, first_scene) in enumerate(self._arrivals):
            dx, dy, cut = scroll_between(first_scene, scene)
            if not cut and _is_same_room(*view.overlap(first_view, dx, dy)):
                return room, (dx, dy)
        self._arrivals.append((view, Scene(scene.placements.copy(), scene.shape)))
        return len(self._arrivals) - 1, (0, 0)


def _is_same_room(looks: Looks, others: Looks) -> bool:
    """The commonest look is left out where it matches, since any two rooms may share a sky."""
    telling, same = looks != np.bincount(looks.ravel()).argmax(), looks == others
    return bool((same & telling).sum() >= SAME_ROOM_SHARE * (telling | ~same).sum())
