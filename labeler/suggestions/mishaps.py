"""The moments at which the avatar was harmed, or was taken to another room."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from affordmap.labeler.suggestions.counters import find_falls, near
from affordmap.labeler.suggestions.course import Course
from affordmap.labeler.suggestions.journal import PALETTES, Moment

BLINK_MOMENTS, BLINKS = 14, 4
LONGEST_DEATH = 40
"""In moments: how long the avatar may lie still, or fly off in a pose of its own, before it goes."""
RESPAWN_DISTANCE = 12
SAME_MISHAP = 10
WAITED_IN_VAIN = 100
EDGE = 16


class Mishaps(NamedTuple):
    harms: dict[int, str]
    """By moment, what showed the harm."""
    passages: dict[int, bool]
    """By moment, whether it left at the screen's edge."""
    unclear: np.ndarray
    """The moments that say nothing: it was blinking, or it went and was not waited for."""


def _colours(course: Course, moment: Moment) -> int:
    if not moment.avatar:
        return 0
    size = len(moment.colours) // (2 * PALETTES)
    start = size * (PALETTES + course.avatar.art(moment.avatar.parts[0][0])[1])
    # A sprite's colour 0 is never drawn.
    return hash(moment.colours[start + size // 4 : start + size]) if course.posed.any() else 0


def _blinking(course: Course) -> tuple[np.ndarray, np.ndarray]:
    """When it starts to blink or flash, and when it is doing so."""
    looks = np.array([_colours(course, moment) for moment in course.moments])
    toggles = (looks != looks[course.previous]) & ~course.cut
    calm = (course.since(toggles)[course.previous] >= SAME_MISHAP) & (course.since(course.cut) > SAME_MISHAP)
    starts = np.zeros(len(looks), bool)
    for number in np.flatnonzero(toggles & calm).tolist():
        ahead = course.ahead_of(number, BLINK_MOMENTS)
        returns = toggles[ahead] & (looks[ahead] == looks[course.previous[number]])
        starts[number] = 2 * returns.sum() >= BLINKS and not course.cut[ahead].any()
    return starts, course.since(toggles) < 4


def _last_in_control(course: Course, number: int) -> int:
    """The moment after the last in which it moved in a known pose."""
    way = course.back_from(number, LONGEST_DEATH)
    moving = (index for index, each in enumerate(way) if course.step[each].any())
    return way[max(next(moving, 0) - 1, 0)]


def _is_respawn(course: Course, left: int, arrived: int) -> bool:
    """Whether it is back in the same room, or where it has come in before."""
    room = course.moments[arrived].room
    if room == course.moments[left].room or (room == 0 and arrived - left > LONGEST_DEATH):
        return True
    arrivals = (
        course.seen & course.cut & (abs(course.place - course.place[arrived]).max(axis=1) <= RESPAWN_DISTANCE)
    )
    return any(arrivals[n] and course.moments[n].room == room for n in course.back_from(left, len(arrivals)))


def _at_edge(course: Course, number: int, world: np.ndarray) -> bool:
    avatar, rows = course.moments[number].avatar, np.flatnonzero(world)
    assert avatar
    box, (height, width) = avatar.box, course.journal.shape
    bottom = min(course.moments[number].view.box(rows[-1], 0).bottom, height)
    top = course.moments[number].view.box(rows[0], 0).top
    return min(box.left, width - box.right, box.top - top, bottom - box.bottom) < EDGE // 2


def find_mishaps(course: Course, world: np.ndarray, fixed_sprites: Collection[int]) -> Mishaps:
    blinks, unclear = _blinking(course)
    harms, passages = dict.fromkeys(np.flatnonzero(blinks).tolist(), "the avatar blinked"), {}
    gone = course.seen[course.previous] & (course.previous >= 0) & (course.cut | ~course.seen)
    for number in np.flatnonzero(gone).tolist():
        left, ahead = course.previous.item(number), course.ahead_of(number, len(gone))
        back = number + int(course.seen[ahead].argmax()) if course.seen[ahead].any() else None
        if course.cut[left] or (back is not None and not course.cut[back] and back - number < SAME_MISHAP):
            continue
        onset = _last_in_control(course, left)
        if back is None and ahead.stop - number < WAITED_IN_VAIN:
            unclear[course.back_from(left, left - onset + 4)] = True
        elif back is None or (course.cut[back] and _is_respawn(course, left, back)):
            harms[onset] = "the avatar died"
        elif course.cut[back]:
            passages[onset] = _at_edge(course, left, world)
        elif abs(course.place[back] - course.place[left]).max() > RESPAWN_DISTANCE and not _at_edge(
            course, left, world
        ):
            harms[onset] = "the avatar was put back"
    hurt = np.isin(np.arange(len(gone)), list(harms))
    falls = find_falls(course, world, fixed_sprites, hurt)
    harms = dict.fromkeys(np.flatnonzero(falls).tolist(), "a count in the interface fell") | harms
    hurt |= falls
    passages = {number: edge for number, edge in passages.items() if not near(falls, 3, SAME_MISHAP)[number]}
    recent = course.since(hurt)[course.previous] < SAME_MISHAP
    return Mishaps(
        {number: sign for number, sign in harms.items() if not recent[number]}, passages, unclear | recent
    )
