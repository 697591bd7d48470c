"""Which tiles are solid: those that stop the avatar and that it never enters, and those that lie among them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import spsolve

from affordmap.instrument.exploring.moves import DOWN, UP
from affordmap.instrument.patterns import SIZE
from affordmap.labeler.suggestions.boxes import Box
from affordmap.labeler.suggestions.course import Course
from affordmap.labeler.suggestions.journal import NO_LOOK, Moment
from affordmap.labeler.suggestions.steering import DIRECTIONS
from affordmap.labeler.suggestions.things import Things

PUSH_MOMENTS = 4
CORE_HEIGHT = 6
"""Seen from above, a head may overlap a wall. A point this far above the feet does not."""
AHEAD = (1, 5)
"""How far past the avatar's edge to look for what stopped it."""
NEAR = 20
# How strongly a look is drawn to the solidity of others, against 1 for each place where it was tried.
SAME_BLOCK, SAME_ART, NEIGHBOURS, OTHER_PALETTE, SHUNNED, MODEL = 1.0, 0.3, 0.2, 0.25, 0.02, 0.05

Spot = tuple[int, int, int]
Cases = dict[int, dict[Spot, tuple[int, tuple[int, int]]]]
"""By look and then by place in the world, a moment and the cell in its view."""


class Solidity(NamedTuple):
    chance: NDArray[np.float64]
    """For each look."""
    stopped: Cases
    entered: Cases


class _Tally:
    def __init__(self, course: Course, things: Things) -> None:
        self.course, self.things = course, things
        self.entered: Cases = defaultdict(dict)
        self.fallen_into: Cases = defaultdict(dict)
        self.stopped: Cases = defaultdict(dict)
        self.stood_on: Cases = defaultdict(dict)
        self.passed: Cases = defaultdict(dict)
        margins = [f.box.bottom - course.ink(f).bottom for _, _, f in course.sightings(course.steady)]
        self._margin = int(np.median(margins)) if margins else 0

    def _body(self, moment: Moment) -> Box:
        assert moment.avatar
        return self.course.ink(moment.avatar)._replace(bottom=moment.avatar.box.bottom - self._margin)

    @staticmethod
    def _core(body: Box) -> tuple[int, int]:
        return body.x, body.bottom - min(CORE_HEIGHT, body.height // 2)

    def _note(self, cases: Cases, number: int, x: int, y: int) -> None:
        moment = self.course.moments[number]
        if (cell := moment.view.cell(x, y)) and self.things.world[cell[0]]:
            box = moment.view.box(*cell).moved(*moment.camera)
            spot = moment.room, box.left // SIZE, box.top // SIZE
            cases[moment.view.looks.item(cell)].setdefault(spot, (number, cell))

    def count_entries(self) -> None:
        course, visited = self.course, set()
        for number, moment, _ in course.sightings(course.steady & course.step.any(axis=1)):
            x, y = self._core(self._body(moment))
            self._note(self.entered, number, x, y)
            if (fall := course.step.item(number, 1)) > 0 and (y + moment.view.shift_y) % SIZE < fall:
                self._note(self.fallen_into, number, x, y)
            if (spot := (moment.room, *(course.place[number] // SIZE).tolist())) not in visited:
                visited.add(spot)
                for dx, dy in DIRECTIONS.values():
                    self._note(self.passed, number, x + NEAR * dx, y + NEAR * dy)

    def _pushes(self, button: int) -> np.ndarray:
        """The moments at which it has been held back for a while. Gravity pushes down all the time."""
        course, (dx, dy) = self.course, DIRECTIONS[button]
        held = (course.buttons & button > 0) | (course.gravity and button == DOWN)
        still = course.steady & held & (course.step @ (dx, dy) == 0)
        if not course.gravity:
            still &= ~course.acting
        return course.since(~still) >= PUSH_MOMENTS

    def _lanes(self, body: Box, button: int) -> Iterator[list[tuple[int, int]]]:
        """The points ahead of the avatar's core, and then those ahead of its sides."""
        (dx, dy), (x, y) = DIRECTIONS[button], self._core(body)
        if dx:
            edge = body.right - 1 if dx > 0 else body.left
            sides = (body.bottom - 2, body.top + 3 if self.course.gravity else y - 3)
            yield from ([(edge + dx * far, lane) for far in (-2, *AHEAD)] for lane in (y, *sides))
        else:
            lines = [body.bottom - 1 + far for far in AHEAD] if dy > 0 else range(y - 3, body.top - 6, -3)
            yield from ([(lane, line) for line in lines] for lane in (x, body.left + 2, body.right - 3))

    def count_stops(self) -> None:
        """Each stop is put down to the first tile ahead that the avatar has seldom been inside."""
        course = self.course
        for button in DIRECTIONS:
            standing = course.gravity and button == DOWN
            if course.gravity and button == UP:
                continue
            through, cases = (self.fallen_into, self.stood_on) if standing else (self.entered, self.stopped)
            pushes = {
                (moment.room, *course.place[number].tolist(), id(moment.view)): (number, moment)
                for number, moment, _ in course.sightings(self._pushes(button))
            }
            aheads = [
                (
                    number,
                    moment,
                    [point for lane in self._lanes(self._body(moment), button) for point in lane],
                )
                for number, moment in pushes.values()
            ]
            faced: Cases = defaultdict(dict)
            for number, _, points in aheads:
                for point in points:
                    self._note(faced, number, *point)
            closed = self._per_thing(faced) > 1.5 * self._per_thing(through)
            for number, moment, points in aheads:
                looks = [moment.view.look_at(*point) for point in points]
                if NO_LOOK not in looks and (blockers := np.flatnonzero(closed[looks])).size:
                    self._note(cases, number, *points[blockers[0]])

    def counts(self, cases: Cases) -> NDArray[np.float64]:
        return np.array([len(cases.get(look, ())) for look in range(len(self.things.of_look))], float)

    def _per_thing(self, cases: Cases) -> NDArray[np.float64]:
        """A look's own count, and a part of that of the rest of its block."""
        counts, of_look = self.counts(cases), self.things.of_look
        return counts + 0.25 * np.bincount(of_look, counts)[of_look]


def _clique(groups: np.ndarray, members: np.ndarray, weight: float) -> sparse.sparray:
    """Links each member to the others of its group, with `weight` in all."""
    numbers = np.unique(groups, axis=0, return_inverse=True)[1]
    sizes = np.bincount(numbers, members)[numbers]
    belongs = sparse.csr_array((members / np.sqrt(np.maximum(sizes, 1)), (np.arange(len(numbers)), numbers)))
    return weight * belongs @ belongs.T


def _links(course: Course, things: Things) -> sparse.sparray:
    looks, shown = course.journal.looks, things.shown > 0
    grids = [course.moments[number].view.looks[things.world] for number in course.survey()]
    pairs = [(a.ravel(), b.ravel()) for g in grids for a, b in ((g[1:], g[:-1]), (g[:, 1:], g[:, :-1]))]
    first, second = np.concatenate([np.zeros((2, 0), int), *pairs], axis=1)
    apart = (things.of_look[first] != things.of_look[second]) & shown[first] & shown[second]
    beside = sparse.csr_array((apart * 1.0, (first, second)), shape=(len(looks),) * 2)
    beside = (beside + beside.T).tocoo()
    rows, columns = beside.coords
    totals = beside.sum(axis=1) + 1e-9
    unlike = (looks["palette"][rows] != looks["palette"][columns]) | (
        course.flat[rows] != course.flat[columns]
    )
    beside.data *= NEIGHBOURS * np.where(unlike, OTHER_PALETTE, 1) / np.minimum(totals[rows], totals[columns])
    art = np.stack((looks["pattern"], looks["palette"]), axis=1)
    return beside + _clique(things.of_look, shown, SAME_BLOCK) + _clique(art, shown & ~course.flat, SAME_ART)


def find_solids(course: Course, things: Things, opinion: NDArray[np.float64]) -> Solidity:
    """`opinion` is a model's chance that each look is solid, or NaN."""
    tally = _Tally(course, things)
    tally.count_entries()
    tally.count_stops()
    stood_on, fallen_into = tally.counts(tally.stood_on), tally.counts(tally.fallen_into)
    # A ledge that can be jumped through from below still stops a fall.
    is_ledge = np.bincount(things.of_look, stood_on - 2 * fallen_into)[things.of_look] > 1
    entries = np.where(is_ledge, 0, tally.counts(tally.entered))
    stops = tally.counts(tally.stopped) + stood_on
    shunned = (
        SHUNNED * tally.counts(tally.passed) * (np.bincount(things.of_look, entries)[things.of_look] == 0)
    )
    said = MODEL * ~np.isnan(opinion)
    weight = stops + entries + shunned + said + 1e-3
    links = _links(course, things)
    system = sparse.diags_array(links.sum(axis=1) + weight) - links
    chance = spsolve(system.tocsc(), stops + shunned + said * np.nan_to_num(opinion) + 0.5e-3)
    for look, cases in tally.stood_on.items():
        tally.stopped[look] |= cases
    return Solidity(np.clip(chance, 0, 1), tally.stopped, tally.entered)
