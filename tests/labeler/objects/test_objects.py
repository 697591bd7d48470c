"""What the demo game never does: hide a sprite, flicker, shuffle slots, or have two heroes."""

import numpy as np
import pytest

from affordmap import Affordance as A
from affordmap.instrument.scene import BEHIND
from affordmap.labeler.objects import Tracker
from affordmap.labeler.objects.links import MEMORY
from tests.labeler.staging import frame, labeller, parts, random_world, scene, sprite, view_of

WORLD = random_world()


def tiles(art, x, y, rows=2, block=0):
    down, across = np.indices((rows, 2))
    return parts(
        art + 2 * down + across,
        x + 8 * across,
        y + 8 * down,
        block=block,
        corner=(2 * (down % 2) + across).ravel(),
    )


@pytest.mark.parametrize(
    ("x", "flags", "cover", "share", "seen"),
    [
        (40, 0, [], 1, (40, 40, 56, 56)),
        (40, BEHIND, [], 0, None),
        (40, 0, [sprite(200, 44, 40, 30, palette=1)], 0.25, (40, 40, 44, 56)),
        (152, 0, [], 0.5, (152, 40, 160, 56)),
        (170, 0, [], 0, None),
    ],
    ids=["in full", "behind tiles", "behind a sprite", "at the edge", "off screen"],
)
def test_visibility(x, flags, cover, share, seen):
    thing = frame(scene(view_of(WORLD), sprite(100, x, 40, flags=flags), *cover)).objects[0]
    assert (thing.box, thing.visible_share, thing.visible_box) == ((x, 40, x + 16, 56), share, seen)
    assert thing.mask.sum() == 256 * share


def test_a_sprite_with_an_unknown_part_is_unknown_and_the_interface_is_no_object():
    enemy, icon = sprite(100, 40, 40), sprite(200, 90, 40, 9)
    (thing,) = frame(scene(enemy, icon), labeller((enemy[:3], A.DANGEROUS), (icon, A.UI))).objects
    assert thing.affordances is None and thing.relative_position is None and thing.velocity is None


def test_coins_are_one_each_a_tall_door_is_one_and_walls_are_none():
    coins, wall = [tiles(0, x, 16, block=1) for x in (16, 32)], tiles(4, 48, 16, block=2)
    door = [tiles(8, 64, 16, block=3), tiles(12, 64, 32, block=4)]
    labels = labeller((coins[0], A.GETTABLE), (wall, A.SOLID), *((half, A.PORTAL) for half in door))
    objects = frame(scene(*coins, wall, *door), labels).objects
    assert [thing.box for thing in objects] == [(16, 16, 32, 32), (32, 16, 48, 32), (64, 16, 80, 48)]


@pytest.mark.parametrize(("x", "y", "count"), [(40, 56, 1), (56, 40, 2), (56, 56, 2)])
def test_a_hero_may_have_two_palettes_but_two_heroes_stay_apart(x, y, count):
    first, second = sprite(100, 40, 40), sprite(200, x, y, 4, palette=1)
    objects = frame(scene(first, second), labeller((first, 0, "avatar"), (second, 0, "Avatar"))).objects
    assert len(objects) == count and sum(thing.is_avatar for thing in objects) == 1


def test_tracks_survive_flicker_shuffled_slots_scrolling_and_crossing():
    tracker, seen = Tracker(), {0: [], 1: []}
    for time in range(40):
        places = {0: (20 + 3 * time, 40), 1: (130 - time, 46)}
        shown = [actor for actor in places if (time + actor) % 3]
        twins = (sprite(100, places[a][0] - time, places[a][1], (20 * a + 8 * time) % 60) for a in shown)
        objects = tracker.update(scene(view_of(WORLD, time), *twins))
        for actor, thing in zip(shown, objects, strict=True):
            seen[actor].append((thing.track, thing.velocity))
    assert [set(sightings[1:]) for sightings in seen.values()] == [{(2, (3, 0))}, {(1, (-1, 0))}]


def test_a_track_ends_after_a_long_absence_at_a_cut_and_with_its_name():
    key, sword = sprite(100, 40, 40), sprite(200, 40, 40)
    tracker = Tracker(labeller((key, A.USABLE, "key"), (sword, A.USABLE, "sword")))

    def track(*placements, ticks=1, world=WORLD):
        return [thing.track for thing in tracker.update(scene(view_of(world), *placements), ticks)]

    assert track(key) + track(ticks=MEMORY - 2) + track(key) == [1, 1]
    assert track(ticks=MEMORY) + track(key) == [2]
    assert track(sword) + track(sword, world=random_world(seed=1)) == [3, 4]
