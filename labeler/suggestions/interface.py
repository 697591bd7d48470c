"""What is interface: bars and sprites that stay put while the world moves, and screens without the avatar."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from affordmap.games.game import Region
from affordmap.instrument.patterns import SIZE
from affordmap.labeler.labels_csv import block_name
from affordmap.labeler.schema import Affordance
from affordmap.labeler.suggestions.boxes import Box
from affordmap.labeler.suggestions.course import Course, Finding, certainty
from affordmap.labeler.suggestions.journal import NO_LOOK, WINDOW
from affordmap.labeler.suggestions.things import Things

UI = Affordance.UI
TALLEST_BAR = 0.3
"""As a share of the screen."""
FIXED_SHARE = 0.7
WRITING_PATTERNS = 5
"""A row of writing has at least this many patterns that the world lacks."""
SCREEN_MOMENTS, MOST_SCREENS, MARKERS = 4, 24, 15
AWAY = 6
"""Moments without the avatar after which a screen may be outside play."""


class Area(NamedTuple):
    name: str
    region: Region
    finding: Finding


class Bars(NamedTuple):
    areas: list[Area]
    world: np.ndarray
    """Which rows of a view are left for the world."""


def _fixed_rows(course: Course, survey: list[int]) -> np.ndarray:
    """The rows that look alike all over the game, never scroll, and hardly ever hold the avatar."""
    views = [course.moments[number].view for number in survey]
    patterns = course.journal.looks["pattern"][np.stack([view.looks[:, :-1] for view in views])]
    usual = np.sort(patterns, axis=0)[len(views) // 2]
    alike = ((patterns == usual).mean(axis=2) >= FIXED_SHARE).mean(axis=0) >= FIXED_SHARE
    shifts = np.stack([view.shifts for view in views])
    unscrolled = (shifts == np.median(shifts, axis=0)).all(axis=2).mean(axis=0) >= 0.9
    rows = [avatar.box.y // SIZE for _, _, avatar in course.sightings(course.steady)]
    visits = np.bincount(np.clip(rows, 0, len(alike) - 1), minlength=len(alike))
    return alike & unscrolled & (visits <= 0.004 * len(rows))


def _bar_rows(course: Course, survey: list[int], fixed: np.ndarray, inward: range) -> list[int]:
    """From one edge, the fixed rows up to the first that has the world's own art."""
    grids = np.stack([course.moments[number].view.looks for number in survey])
    patterns = np.where(course.flat, 0, course.journal.looks["pattern"])[grids]
    middle = round(TALLEST_BAR * len(fixed))
    of_world = np.unique(patterns[:, middle:-middle])
    rows, written = [], False
    for row in inward:
        art = patterns[:, row][patterns[:, row] != 0]
        own = art[~np.isin(art, of_world)]
        if not fixed[row] or 2 * len(own) < len(art):
            break
        rows.append(row)
        written |= len(np.unique(own)) >= WRITING_PATTERNS
    return rows if written else []


def find_bars(course: Course) -> Bars:
    survey, (height, width) = course.survey(), course.journal.shape
    row_count = len(course.moments[0].view.looks)
    world, areas = np.ones(row_count, bool), list[Area]()
    if not survey:
        return Bars(areas, world)
    fixed, tallest = _fixed_rows(course, survey), round(TALLEST_BAR * row_count)
    in_window = (
        course.journal.looks["layer"][np.stack([course.moments[n].view.looks for n in survey])] == WINDOW
    )
    window_rows = (in_window.mean(axis=2) > 0.9).mean(axis=0) > FIXED_SHARE
    for edge, inward in (
        ("top", range(tallest)),
        ("bottom", range(row_count - 2, row_count - 2 - tallest, -1)),
    ):
        rows = [row for row in inward if window_rows[row]] if not window_rows[: 2 * tallest].all() else []
        if not (rows := rows or _bar_rows(course, survey, fixed, inward)):
            continue
        view = course.moments[survey[0]].view
        top = 0 if edge == "top" else view.box(min(rows), 0).top
        box = Box(0, top, width, view.box(max(rows), 0).bottom if edge == "top" else height)
        world[slice(0, max(rows) + 1) if edge == "top" else slice(min(rows), None)] = False
        sentence = f"This bar stayed put in {len(survey)} views of the world, and the avatar kept out of it."
        region = Region(box=(0, top, width, box.height), suggested=True)
        areas.append(
            Area(f"{edge}-bar", region, Finding(UI, certainty(len(survey), 2), sentence, survey[0], box))
        )
    return Bars(areas, world)


def find_fixed_sprites(course: Course, things: Things) -> dict[int, Finding]:
    """By look. A counter's digits come and go, so it is the spot on the screen that must stay taken."""
    survey = course.survey()
    taken = Counter(
        spot for n in survey for spot in {(x, y) for f in course.moments[n].figures for _, x, y in f.placed}
    )
    spots = {spot for spot, count in taken.items() if count >= max(2, 0.6 * len(survey))}
    lines = {y for _, y in spots}
    fixed, wheres = Counter[int](), defaultdict(set)
    for _, moment, _ in course.sightings(course.steady):
        for figure in moment.figures:
            for look, x, y in figure.placed:
                row = min(max((y + SIZE // 2) // SIZE, 0), len(things.world) - 1)
                wheres[look].add((x, y) if y in lines else None)
                fixed[look] += (x, y) in spots or not things.world[row]
    sentence = "It kept its place on the screen wherever the avatar went."
    return {
        look: Finding(UI, certainty(len(survey), 3), sentence, *things.example[things.of_look[look]])
        for look, count in fixed.items()
        if count >= FIXED_SHARE * things.shown[look] or (None not in wheres[look] and len(wheres[look]) <= 8)
    }


def find_screens(course: Course, things: Things) -> tuple[list[Area], dict[int, Finding]]:
    """Screens that have neither the avatar nor the world's art, and by look, what is drawn only on them."""
    looks = course.journal.looks
    in_world = np.isin(looks["pattern"], looks["pattern"][things.shown > 0]) & ~course.flat
    in_play = {
        int(block) for n in course.survey() for block in looks["block"][course.moments[n].view.looks].flat
    }
    in_play |= set(looks["block"][things.shown > 0].tolist())
    stays = defaultdict(list)
    for number in np.flatnonzero(course.since(course.seen) >= AWAY).tolist():
        stays[id(course.moments[number].view)].append(number)
    areas, findings, marked = list[Area](), dict[int, Finding](), list[set[int]]()
    for numbers in sorted(stays.values(), key=len, reverse=True):
        moment = course.moments[numbers[len(numbers) // 2]]
        grid = moment.view.looks[moment.view.looks != NO_LOOK]
        art = grid[~course.flat[grid]]
        if len(numbers) < SCREEN_MOMENTS or in_world[art].sum() > 0.3 * len(art):
            continue
        sentence = "This screen has no avatar, and little of the art that is seen in play."
        finding = Finding(UI, 0.85, sentence, numbers[len(numbers) // 2])
        sprites = [
            look for figure in moment.figures for look in figure.looks if not course.avatar.knows(look)
        ]
        findings = {look: finding for look in {*grid.tolist(), *sprites} if not things.shown[look]} | findings
        blocks = set(looks["block"][art].tolist()) - in_play - {0}
        if (
            len(blocks) > 1
            and len(areas) < MOST_SCREENS
            and all(2 * len(m & blocks) <= len(m) for m in marked)
        ):
            marked.append(set(sorted(blocks)[:MARKERS]))
            region = Region(sprites=True, markers=tuple(map(block_name, sorted(marked[-1]))), suggested=True)
            areas.append(Area(f"screen-{len(marked)}", region, finding))
    return areas, findings
