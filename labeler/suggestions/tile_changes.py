"""Blocks that vanish, shift or change when the avatar touches, pushes or strikes them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from affordmap.instrument.patterns import BLOCK_SIZE
from affordmap.labeler.schema import Affordance
from affordmap.labeler.suggestions.boxes import Box
from affordmap.labeler.suggestions.course import Course, Finding, certainty, times
from affordmap.labeler.suggestions.solids import Solidity
from affordmap.labeler.suggestions.things import Things

TOUCH, WEAPON_REACH = 3, 20
MOST_CHANGED = 48
"""More cells than this change at once only when the screen is redrawn."""
PUSH_MOMENTS = 8


class Change(NamedTuple):
    moment: int
    box: Box
    """In the room."""
    old: int
    new: int
    gap: int
    """From the avatar."""


def _changes(course: Course, things: Things) -> Iterator[Change]:
    corners, patterns = course.journal.looks["corner"], course.journal.looks["pattern"]
    inner = np.zeros(course.moments[0].view.looks.shape, bool)
    inner[things.world, 1:-2] = True
    inner[[0, -1]] = False  # Games draw what scrolls in at the edges.
    for number, moment, avatar in course.sightings(course.steady & (course.since(course.cut) > 3)):
        before = course.moments[moment.previous]
        if before.view is moment.view or not before.avatar:
            continue
        dx, dy = moment.camera[0] - before.camera[0], moment.camera[1] - before.camera[1]
        shift = [-each for each in moment.view.offset(before.view, dx, dy)]
        old, new = np.roll(before.view.looks, shift, axis=(0, 1)), moment.view.looks
        changed = (things.of_look[old] != things.of_look[new]) & inner & np.roll(inner, shift, axis=(0, 1))
        cells = np.argwhere(changed & (patterns[old] != patterns[new]) & (corners[old] == corners[new]))
        blocks = (
            {course.block_box(moment, (r, c)): (r, c) for r, c in cells.tolist()}
            if len(cells) <= MOST_CHANGED
            else {}
        )
        for box, cell in blocks.items():
            gap = min(box.gap(course.ink(avatar)), box.gap(course.ink(before.avatar).moved(-dx, -dy)))
            yield Change(
                number,
                box.moved(*moment.camera),
                things.of_look.item(old[cell]),
                things.of_look.item(new[cell]),
                gap,
            )


def _was_pushed(change: Change, arrivals: list[Change]) -> bool:
    return any(
        -1 <= other.moment - change.moment <= PUSH_MOMENTS
        and 0 < other.box.distance(change.box) <= BLOCK_SIZE
        for other in arrivals
    )


def find_tile_changes(course: Course, things: Things, solidity: Solidity) -> dict[int, list[Finding]]:
    by_old, by_new = defaultdict(list), defaultdict(list)
    for change in _changes(course, things):
        by_old[change.old].append(change)
        by_new[change.new].append(change)
    area = np.bincount(things.of_look, things.shown)
    solid = np.bincount(things.of_look, solidity.chance * things.shown) / np.maximum(area, 1) > 0.5
    stops = np.bincount(
        things.of_look, [len(solidity.stopped.get(look, ())) for look in range(len(things.shown))]
    )
    entries = np.bincount(
        things.of_look, [len(solidity.entered.get(look, ())) for look in range(len(things.shown))]
    )

    def finding(affordance: Affordance, sentence: str, cases: list[Change], doubt: float = 1) -> Finding:
        first, camera = cases[0], course.moments[cases[0].moment].camera
        sentence = sentence.format(times(len(cases)))
        return Finding(
            affordance,
            certainty(len(cases), doubt),
            sentence,
            first.moment,
            first.box.moved(-camera[0], -camera[1]),
        )

    findings: dict[int, list[Finding]] = defaultdict(list)
    for thing, changes in by_old.items():
        # Ground is covered now and then, but mostly the avatar walks over it and nothing happens.
        if entries[thing] > 6 * len({change.box for change in changes}):
            continue
        close = [change for change in changes if change.gap <= WEAPON_REACH]
        touched = [change for change in close if change.gap <= TOUCH]
        unarmed = [change for change in touched if not course.acting[change.moment]]
        pushed = [change for change in touched if _was_pushed(change, by_new[thing])]
        cleared = 2 * sum(not solid[change.new] for change in changes) > len(changes)
        found = findings[thing]
        if 2 * len(close) < len(changes):
            if stops[thing] and len(changes) > 1:
                found.append(finding(Affordance.CHANGEABLE, "It changed {} from afar.", changes, 8))
        elif 2 * len(pushed) > len(close):
            found.append(finding(Affordance.MOVABLE, "It shifted {} when pushed.", pushed))
        elif cleared and 4 * len(unarmed) >= len(close) and stops[thing] <= 0.2 * len(touched):
            found.append(finding(Affordance.GETTABLE, "It vanished {} as the avatar touched it.", touched))
        elif cleared and 4 * len(unarmed) < len(close):
            found.append(finding(Affordance.DESTROYABLE, "It vanished {} at the press of a button.", close))
        elif 4 * len(unarmed) < len(close):
            found.append(finding(Affordance.USABLE | Affordance.CHANGEABLE, "A button changed it {}.", close))
        else:
            found.append(finding(Affordance.CHANGEABLE, "It changed {} on contact.", close, 4))
    return findings
