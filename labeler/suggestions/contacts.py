"""What the avatar touched, and which of the things that it touched are to blame for what followed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from affordmap.labeler.schema import Affordance
from affordmap.labeler.suggestions.boxes import Box
from affordmap.labeler.suggestions.course import Course, Finding, certainty, times
from affordmap.labeler.suggestions.mishaps import Mishaps
from affordmap.labeler.suggestions.things import Things

TILE_REACH, SPRITE_REACH = 1, 3
LAG = 3
"""A thing that was touched in the last so many moments may be the cause."""
ROUNDS = 40
LEAST_HAZARD = 0.07
"""The chance in each moment of contact. Ground that is merely underfoot when harm comes has far less."""


class Blame(NamedTuple):
    thing: int
    hazard: float
    moments: list[int]
    """Of the events that it explains, the clearest first."""


class Contacts:
    def __init__(self, course: Course, things: Things, ignored: Collection[int]) -> None:
        """`ignored` are things that cause nothing, such as the avatar's own weapon."""
        self._course, self._things = course, things
        self.touched: list[set[int]] = [set() for _ in course.moments]
        for number, moment, avatar in course.sightings(course.seen & ~course.cut):
            body = course.ink(avatar)
            tiles = things.of_look[moment.view.under(self._reach(body))].ravel().tolist()
            sprites = [things.of_figure(f) for f in moment.figures if course.ink(f).gap(body) <= SPRITE_REACH]
            self.touched[number] = {*tiles, *sprites}.difference(ignored)
        lately = [
            set().union(*(self.touched[each] for each in course.back_from(number, LAG)))
            for number in range(len(course.moments))
        ]
        starts = np.cumsum([0, *map(len, lately)])
        columns = [thing for each in lately for thing in sorted(each)]
        self._lately = sparse.csr_array(
            (np.ones(len(columns)), columns, starts), shape=(len(lately), things.count)
        )

    @staticmethod
    def _reach(body: Box) -> Box:
        return Box(body.left - TILE_REACH, body.top, body.right + TILE_REACH, body.bottom + TILE_REACH + 1)

    def exposure(self, unclear: np.ndarray) -> np.ndarray:
        """For each thing, the moments of contact in which harm would have shown."""
        return np.asarray(self._lately.T @ ~unclear)

    def blame(self, events: Collection[int], unclear: np.ndarray) -> Iterator[Blame]:
        """Fits each thing a chance of causing the event, by expectation-maximisation of a noisy OR."""
        moments = np.array(sorted(events), int)
        present = self._lately[moments].toarray()
        exposure = self.exposure(unclear) + present[unclear[moments]].sum(axis=0)
        hazard, stray = np.full(self._things.count, 0.05), 1e-3
        for _ in range(ROUNDS):
            shares = present * hazard / (present @ hazard + stray)[:, None]
            hazard = shares.sum(axis=0) / (exposure + LAG)
        for thing in np.flatnonzero(hazard >= LEAST_HAZARD / 4).tolist():
            order = np.argsort(-shares[:, thing], kind="stable")
            if explained := moments[order[shares[order, thing] > 0.5]].tolist():
                yield Blame(thing, float(hazard[thing]), explained)

    def where(self, thing: int, number: int) -> tuple[int, Box | None]:
        """The moment, at or just before this one, at which the thing was touched, and its box then."""
        course, things = self._course, self._things
        number = next((each for each in course.back_from(number, LAG) if thing in self.touched[each]), number)
        moment = course.moments[number]
        if not moment.avatar:
            return number, None
        boxes = [figure.box for figure in moment.figures if things.of_figure(figure) == thing]
        boxes += [
            course.block_box(moment, (r, c))
            for r, c in np.argwhere(things.of_look[moment.view.looks] == thing).tolist()
        ]
        return number, min(boxes, key=moment.avatar.box.distance, default=None)


def _confidence(course: Course, blame: Blame) -> float:
    """Trials from one save state repeat one accident, so only cases in different spots count."""
    spots = {
        (course.moments[n].room, *(course.place[course.previous[n]] // 4).tolist()) for n in blame.moments
    }
    return 0.5 + (certainty(len(spots), 1.5) - 0.5) * min(blame.hazard / LEAST_HAZARD, 1) ** 2


def find_causes(course: Course, contacts: Contacts, mishaps: Mishaps) -> dict[int, list[Finding]]:
    """By thing: the dangerous ones and the portals."""
    findings = defaultdict(list)
    for blame in contacts.blame(mishaps.harms, mishaps.unclear):
        sign = Counter(mishaps.harms[number] for number in blame.moments).most_common(1)[0][0]
        sentence = f"Harm followed contact with it {times(len(blame.moments))}: {sign}."
        if blame.hazard >= LEAST_HAZARD / 2:
            where = contacts.where(blame.thing, blame.moments[0])
            findings[blame.thing].append(
                Finding(Affordance.DANGEROUS, _confidence(course, blame), sentence, *where)
            )
    for blame in contacts.blame(mishaps.passages, mishaps.unclear):
        # Where rooms flip at the screen's edge, any ground there may seem to lead on.
        at_edge = all(mishaps.passages[number] for number in blame.moments)
        if blame.hazard >= LEAST_HAZARD * (2 if at_edge else 0.5) and blame.thing not in findings:
            confidence = min(_confidence(course, blame), 0.6 if at_edge else 1)
            sentence = f"Another room followed contact with it {times(len(blame.moments))}."
            where = contacts.where(blame.thing, blame.moments[0])
            findings[blame.thing].append(Finding(Affordance.PORTAL, confidence, sentence, *where))
    return findings
