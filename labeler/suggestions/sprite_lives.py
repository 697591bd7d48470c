"""How each kind of sprite comes and goes: made by the avatar, picked up, or destroyed."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from affordmap.labeler.schema import Affordance
from affordmap.labeler.suggestions.boxes import Box
from affordmap.labeler.suggestions.counters import near
from affordmap.labeler.suggestions.course import Course, Finding, certainty, times
from affordmap.labeler.suggestions.journal import Figure, Moment
from affordmap.labeler.suggestions.mishaps import Mishaps
from affordmap.labeler.suggestions.things import Things

SHIFT = 16
FLICKER = 4
"""A sprite is gone once it has been missing for this many moments."""
TOUCH, CLOSE = 4, 24
MARGIN = 8

Sighting = tuple[int, Box]


@dataclass
class Life:
    moments: int = 0
    moving: int = 0
    touching: int = 0
    close: int = 0
    carrying: list[Sighting] = field(default_factory=list)
    """The avatar stood on it."""
    births: int = 0
    births_close: list[Sighting] = field(default_factory=list)
    ends_touching: list[Sighting] = field(default_factory=list)
    ends_apart: list[Sighting] = field(default_factory=list)

    @property
    def is_avatars_doing(self) -> bool:
        """A weapon, a puff of dust, or something that it carries."""
        return self.close > 0.9 * self.moments or len(self.births_close) > max(0.7 * self.births, 2)


def _same_in(things: Things, other: Moment, moment: Moment, figure: Figure) -> Figure | None:
    thing = things.of_figure(figure)
    box = figure.box.moved(moment.camera[0] - other.camera[0], moment.camera[1] - other.camera[1])
    for each in other.figures:
        if each.box.gap(box) <= SHIFT - MARGIN and any(
            things.of_look.item(p[0]) == thing for p in each.parts
        ):
            return each
    return None


def study_lives(course: Course, things: Things) -> dict[int, Life]:
    lives: dict[int, Life] = defaultdict(Life)
    height, width = course.journal.shape
    settled = course.since(course.cut | ~course.seen) > FLICKER
    for number, moment, avatar in course.sightings(course.steady):
        body = course.ink(avatar)
        earlier = [course.moments[each] for each in course.back_from(moment.previous, FLICKER)]
        ahead = course.ahead_of(number, FLICKER + 1)
        later = course.moments[ahead][1:]
        watched = len(later) == FLICKER and not course.cut[ahead].any() and course.seen[ahead][1:].any()
        for figure in moment.figures:
            life, box, gap = lives[things.of_figure(figure)], figure.box, course.ink(figure).gap(body)
            life.moments += 1
            life.touching += gap <= TOUCH
            life.close += gap <= TOUCH + MARGIN
            if last := _same_in(things, earlier[0], moment, figure):
                life.moving += last.box.moved(*earlier[0].camera).distance(box.moved(*moment.camera)) > 0
                rides = (
                    course.step.item(number, 1)
                    == box.top + moment.camera[1] - last.box.top - earlier[0].camera[1]
                )
                if (
                    course.gravity
                    and rides
                    and abs(body.bottom - box.top) <= 2
                    and box.left <= body.x < box.right
                ):
                    life.carrying.append((number, box))
            if min(box.left, box.top, width - box.right, height - box.bottom) < MARGIN:
                continue
            if not last and settled[number] and not any(_same_in(things, m, moment, figure) for m in earlier):
                life.births += 1
                if gap <= CLOSE:
                    life.births_close.append((number, box))
            if watched and not any(_same_in(things, each, moment, figure) for each in later):
                (life.ends_touching if gap <= TOUCH + MARGIN else life.ends_apart).append((number, box))
    return lives


def judge_life(course: Course, life: Life, mishaps: Mishaps, dangerous: bool) -> list[Finding]:
    if life.is_avatars_doing:
        made = [each for each in life.births_close if course.acting[each[0]]]
        sentence = "It comes and goes with what the avatar does."
        if len(made) > 0.9 * life.births and life.close > 0.9 * life.moments:
            return [
                Finding(Affordance.USABLE, 0.6, sentence, *(made or life.births_close or [(None, None)])[0])
            ]
        return [Finding(Affordance(0), 0.6, sentence, *(life.births_close or [(None, None)])[0])]
    findings = []
    harmed = near(np.isin(np.arange(len(course.moments)), list(mishaps.harms)), 2, FLICKER)
    ends = [each for each in life.ends_touching if not harmed[each[0]]]
    # The control is the same thing in the moments, and the branches, in which it was left alone.
    by_chance = life.close * len(life.ends_apart) / max(life.moments - life.close, 1)
    unarmed = [each for each in ends if not course.acting[each[0]]]
    if len(ends) > 3 * by_chance:
        if not dangerous and 4 * len(unarmed) >= len(ends) and len(ends) > 0.08 * life.touching:
            sentence = f"It vanished {times(len(ends))} as the avatar touched it, and did no harm."
            confidence = certainty(len(ends), 1 if 4 * life.moving < life.moments else 8)
            findings.append(Finding(Affordance.GETTABLE, confidence, sentence, *unarmed[0]))
        else:
            sentence = f"It vanished {times(len(ends))} when the avatar struck it."
            findings.append(Finding(Affordance.DESTROYABLE, certainty(len(ends), 2), sentence, *ends[0]))
    if not dangerous and len(life.carrying) > max(8, 0.3 * life.touching):
        confidence = certainty(len(life.carrying) / 8)
        findings.append(Finding(Affordance.SOLID, confidence, "The avatar stood on it.", *life.carrying[4]))
    return findings
