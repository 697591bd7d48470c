"""Puts the findings together: for each look that was seen, its affordances and the reasons for them."""

from collections import defaultdict
from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from affordmap.instrument.painter import Image, paint
from affordmap.labeler.schema import AFFORDANCES, Affordance
from affordmap.labeler.suggestions.contacts import Contacts, find_causes
from affordmap.labeler.suggestions.course import Course, Finding, certainty, places
from affordmap.labeler.suggestions.interface import Area, find_bars, find_fixed_sprites, find_screens
from affordmap.labeler.suggestions.journal import NO_LOOK, SPRITE
from affordmap.labeler.suggestions.mishaps import find_mishaps
from affordmap.labeler.suggestions.solids import Solidity, find_solids
from affordmap.labeler.suggestions.sprite_lives import Life, judge_life, study_lives
from affordmap.labeler.suggestions.things import Things
from affordmap.labeler.suggestions.tile_changes import find_tile_changes

Predictor = Callable[[Image], NDArray[np.floating]]
"""From an image to the (H, W, 9) chances of the affordances."""

AVATAR = "avatar"
NOTHING = Affordance(0)
PREDICTED_VIEWS = 100
HARMLESS_MOMENTS = 40


class Verdict(NamedTuple):
    looks: list[int]
    findings: list[Finding]
    name: str = ""

    @property
    def affordances(self) -> Affordance:
        return reduce(or_, (finding.affordance for finding in self.findings))

    @property
    def confidence(self) -> float:
        """Accepting it accepts every finding, so it is that of the weakest."""
        return min(finding.confidence for finding in self.findings)


class Verdicts(NamedTuple):
    verdicts: list[Verdict]
    areas: list[Area]
    shown: NDArray[np.int64]
    """For each look, how many times it was on screen in play."""


def _opinions(course: Course, things: Things, predict: Predictor | None) -> NDArray[np.float64]:
    """The model's mean chances for each look, or NaN."""
    sums, areas = np.zeros((len(things.shown), len(AFFORDANCES))), np.zeros(len(things.shown))
    survey = course.survey()
    moments = survey[:: len(survey) // PREDICTED_VIEWS + 1] + [
        number for number, _ in things.example.values()
    ]
    for number in moments[: 2 * PREDICTED_VIEWS] if predict else ():
        assert predict
        looks, scene = course.journal.repaint(course.moments[number])
        image, owner = paint(scene)
        seen = np.append(looks, NO_LOOK)[owner].ravel()
        chances = predict(image).reshape(len(seen), -1)
        sums += np.stack([np.bincount(seen, channel, len(areas)) for channel in chances.T], axis=1)
        areas += np.bincount(seen, minlength=len(areas))
    return sums / np.where(areas, areas, np.nan)[:, None]


def _footing(course: Course, solidity: Solidity, looks: list[int], solid: bool) -> Finding:
    """Why these looks of one block are solid, or are not."""
    cases = [
        case
        for look in looks
        for case in (solidity.stopped if solid else solidity.entered).get(look, {}).values()
    ]
    clarity = float(abs(2 * solidity.chance[looks].mean() - 1))
    affordance = Affordance.SOLID if solid else NOTHING
    if not cases:
        sentence = (
            f"The avatar never reached it. It lies among tiles that are {'solid' if solid else 'open'}."
        )
        return Finding(affordance, 0.5 + 0.35 * clarity, sentence)
    sentence = (
        f"It stopped the avatar in {places(len(cases))}."
        if solid
        else f"The avatar passed through it in {places(len(cases))}."
    )
    number, cell = cases[len(cases) // 2]
    confidence = 0.5 + (certainty(len(cases)) - 0.5) * min(1.25 * clarity, 1)
    return Finding(affordance, confidence, sentence, number, course.block_box(course.moments[number], cell))


def _tile_verdicts(
    course: Course, solidity: Solidity, looks: list[int], found: list[Finding]
) -> list[Verdict]:
    if any(
        finding.affordance & (Affordance.GETTABLE | Affordance.DANGEROUS | Affordance.PORTAL)
        for finding in found
    ):
        # The avatar does not get far into these, which is no sign that they are solid.
        stops = sum(len(solidity.stopped.get(look, ())) for look in looks)
        entries = sum(len(solidity.entered.get(look, ())) for look in looks)
        if stops <= 2 + 2 * entries:
            return [Verdict(looks, found)]
    verdicts = []
    for solid in (True, False):
        if part := [look for look in looks if (solidity.chance[look] > 0.5) == solid]:
            footing = [_footing(course, solidity, part, solid)] if solid or not found else []
            verdicts.append(Verdict(part, footing + found))
    return verdicts


def _guess(life: Life, exposure: float, opinion: NDArray[np.float64]) -> Finding:
    """For a sprite that nothing was seen to come of."""
    if exposure >= HARMLESS_MOMENTS:
        return Finding(NOTHING, 0.6, "The avatar touched it, and nothing was seen to happen.")
    if (
        said := Affordance(sum(1 << int(n) for n in np.flatnonzero(opinion > 0.5)))
    ) and not said & Affordance.UI:
        return Finding(said, 0.5, "The avatar hardly touched it. This is the pretrained model's guess.")
    if 4 * life.moving > life.moments:
        return Finding(Affordance.DANGEROUS, 0.5, "The avatar hardly touched it. It moves, as enemies do.")
    return Finding(Affordance.GETTABLE, 0.4, "The avatar hardly touched it. It stays put, as items do.")


def _avatar_verdicts(course: Course, harmed: bool) -> list[Verdict]:
    worn = {look for _, _, avatar in course.sightings(course.seen) for look in avatar.looks}
    proof = course.moments[course.avatar.proof]
    sentence = "From one save state, this sprite went with each direction that was held."
    box = proof.avatar.box if proof.avatar else None
    affordances = Affordance.MOVABLE | (Affordance.DESTROYABLE if harmed else NOTHING)
    known = sorted(filter(course.avatar.knows, worn))
    return [
        Verdict(known, [Finding(affordances, 0.95, sentence, course.avatar.proof, box)], AVATAR),
        Verdict(
            sorted(worn.difference(known)), [Finding(affordances, 0.5, "It took the avatar's place.")], AVATAR
        ),
    ]


def judge(course: Course, predict: Predictor | None = None) -> Verdicts:
    bars = find_bars(course)
    things = Things(course, bars.world)
    fixed = find_fixed_sprites(course, things)
    screens, on_screens = find_screens(course, things)
    opinions = _opinions(course, things, predict)
    solidity = find_solids(course, things, opinions[:, 0])
    lives = study_lives(course, things)
    mishaps = find_mishaps(course, bars.world, fixed)
    ignored = {things.of_look.item(look) for look in (NO_LOOK, *fixed)}
    contacts = Contacts(
        course, things, ignored | {thing for thing, life in lives.items() if life.is_avatars_doing}
    )
    causes, changes = find_causes(course, contacts, mishaps), find_tile_changes(course, things, solidity)
    exposure = contacts.exposure(mishaps.unclear)

    verdicts = _avatar_verdicts(course, bool(mishaps.harms))
    taken = {*verdicts[0].looks, *(look for look in verdicts[1].looks if things.shown[look] < 20)}
    verdicts[1].looks[:] = [look for look in verdicts[1].looks if look in taken]
    interface = defaultdict(list)
    for look, finding in (on_screens | fixed).items():
        if look not in taken:
            interface[finding].append(look)
    verdicts += [Verdict(looks, [finding]) for finding, looks in interface.items()]
    members = defaultdict(list)
    for look in np.flatnonzero(things.shown).tolist():
        if look not in taken and look not in fixed:
            members[things.of_look.item(look)].append(look)
    for thing, looks in members.items():
        found = causes.get(thing, [])
        if course.journal.looks["layer"][looks[0]] != SPRITE:
            verdicts += _tile_verdicts(course, solidity, looks, found + changes.get(thing, []))
            continue
        dangerous = any(finding.affordance & Affordance.DANGEROUS for finding in found)
        found = found + judge_life(course, lives[thing], mishaps, dangerous)
        found = found or [_guess(lives[thing], exposure[thing], np.nan_to_num(opinions[looks]).mean(axis=0))]
        number, box = things.example[thing]
        verdicts.append(
            Verdict(looks, [f if f.moment else f._replace(moment=number, box=box) for f in found])
        )
    return Verdicts([verdict for verdict in verdicts if verdict.looks], bars.areas + screens, things.shown)
