"""Gathers the evidence: finds the avatar, and then plays many short trials from the places it has reached."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from random import Random

from affordmap.instrument.errors import AffordmapError, GameCrashed
from affordmap.instrument.exploring.explorer import Explorer
from affordmap.instrument.tap import Tap
from affordmap.labeler.suggestions.avatar import Avatar
from affordmap.labeler.suggestions.journal import STRIDE, Journal
from affordmap.labeler.suggestions.places import Places, looks_near
from affordmap.labeler.suggestions.session import Session
from affordmap.labeler.suggestions.steering import steer
from affordmap.labeler.suggestions.tactics import choose_moves, wait_out

SEARCH_FRAMES, SEARCH_LIMIT, SPOTS_TRIED = 1500, 30_000, 4
# In moments:
PATIENCE = 30
"""Without a new place, after which a trial ends."""
AFTERMATH = 14
"""To watch after the avatar blinks or the scene cuts."""
LOST = 12
LONGEST_WAIT = 130
LONGEST_TRIAL = 400
WAITS_PER_CAUSE = 3
GAIN, BLINK, RESPAWN = 8, 1, 30
"""A trial's merit: for making something new appear, and against signs of harm."""


def _open(session: Session, start: Sequence[int]) -> None:
    """Plays the opening inputs to the frame, and watches wherever a moment fits."""
    row = 0
    while row < len(start):
        if list(start[row : row + STRIDE]) == [start[row]] * STRIDE:
            session.step(start[row])
            row += STRIDE
        else:
            session.tap.step(start[row], False)
            row += 1
    session.begin_here()


def _find_avatar(session: Session, start: Sequence[int], seed: int) -> None:
    explorer = Explorer(session.tap, seed)
    power_on = session.tap.save()
    _open(session, start)
    for _ in range(SPOTS_TRIED if start else 0):
        if steer(session):
            return
        for _ in range(PATIENCE):
            session.step(0)
    session.tap.load(power_on)
    tried = set()
    for searched in range(0, SEARCH_LIMIT, SEARCH_FRAMES):
        episodes = explorer.explore(SEARCH_FRAMES + (0 if searched else len(start)), start)
        session.frames += sum(map(len, episodes))
        spots = [spot for spot in explorer.archive if spot not in tried]
        tried.update(spots)
        for spot in spots[:: -max(len(spots) // SPOTS_TRIED, 1)]:
            explorer.go_to(spot)
            session.begin_here()
            if steer(session):
                return
    raise AffordmapError(
        f"no sprite of {session.tap.rom.path} followed the pad in {SEARCH_LIMIT:,} frames; give the inputs "
        "that reach play with --start, or label a game that has no avatar with `affordmap label`"
    )


class _Trials:
    def __init__(self, session: Session, seed: int) -> None:
        self.session = session
        self.random = Random(f"suggest {seed}")
        self.places = Places(self.random)
        self.waits: Counter[int] = Counter()
        self.rooms_seen = 0

    def play(self, merit: int) -> None:
        session, places = self.session, self.places
        moves, left, touched = choose_moves(session, places, self.random), PATIENCE, 0
        for _ in range(LONGEST_TRIAL):
            before, looks_before, unseen = session.now, len(session.journal.looks), session.here.unseen
            moment = session.step(next(moves))
            if moment.avatar:
                near = looks_near(moment, moment.avatar.box, 2)
                places.attention[near] += 0.25
                if not unseen and not moment.cut:
                    touched = int(near.max(initial=0))  # The latest look to be found is the rarest.
                still = moment.camera == before.camera and not moment.cut and moment.view is not before.view
                merit += GAIN * (still and len(session.journal.looks) > looks_before)
                merit -= RESPAWN * (moment.cut and moment.room < self.rooms_seen) + BLINK * (unseen > 0)
                self.rooms_seen = max(self.rooms_seen, moment.room + 1)
                if not moment.cut and places.reach(session, moment.avatar.box, merit):
                    left = PATIENCE
            if moment.cut or (before.avatar and not moment.avatar and not self._was_blinking()):
                left = max(left, AFTERMATH)
            if session.here.unseen == LOST:
                self.waits[touched] += 1
                if self.waits[touched] > WAITS_PER_CAUSE or not self._wait():
                    return
                left = AFTERMATH
            if (left := left - 1) <= 0:
                return

    def _was_blinking(self) -> bool:
        return sum(not moment.avatar for moment in self.session.journal.moments[-AFTERMATH:]) > 1

    def _wait(self) -> bool:
        """Whether an avatar comes back. It may be in a new guise."""
        session = self.session
        return any(session.step(buttons).avatar for buttons in islice(wait_out(), LONGEST_WAIT)) or bool(
            steer(session)
        )


def gather(
    tap: Tap, start: Sequence[int], frames: int, seed: int, progress: Callable[[int, int], None] | None = None
) -> tuple[Journal, Avatar]:
    """Plays about `frames` frames on a tap that was just opened, after the inputs in `start`."""
    session = Session(tap)
    _find_avatar(session, start, seed)
    trials, opening = _Trials(session, seed), session.bookmark(save=True)
    end = session.frames + frames
    while session.frames < end:
        place = trials.places.choose() if trials.places else None
        with suppress(GameCrashed):
            session.return_to(place.mark if place else opening)
            trials.play(place.merit if place else 0)
        if progress:
            progress(min(frames - (end - session.frames), frames), frames)
    return session.journal, session.avatar
