"""Objects against the demo game's RAM."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest

import affordmap
from affordmap.games.demo.memory import ACTORS, BLOCK_SIZE, FIRST_ENEMY, HERO, Mode
from affordmap.instrument.rom import load_rom
from affordmap.labeler.objects import history
from affordmap.labeler.objects.blocks import is_thing
from tests.demo_truth import REPLAYS, ROMS, STATUS_LINES, Truth, shown_states

NOBODY = 0xFFFF


class Play:
    """The first replay's frames, each with the state that it shows."""

    def __init__(self, game, run):
        self.truth, states = Truth(load_rom(ROMS[game])), shown_states(game, REPLAYS[game][0])
        self.frames, self.top = affordmap.open(run)[: len(states)], STATUS_LINES[self.truth.console]
        self.states = {index: state for index, state in enumerate(states) if state["mode"] == Mode.PLAY}

    def every(self, step):
        return ((self.frames[index], state) for index, state in list(self.states.items())[::step])

    def actors(self, state):
        """For each actor that shows at all, its visible pixels."""
        seen = np.full(self.truth.console.frame_shape(), NOBODY, np.uint16)
        for actor in reversed(np.flatnonzero(state["pose"])):
            drawn = np.full_like(seen, NOBODY)
            x, y = (int(state[axis][actor]) - int(state[f"camera_{axis}"]) for axis in "xy")
            self.truth._draw(drawn[self.top :], state["pose"][actor], x, y)
            seen[drawn != NOBODY] = actor
        return {actor: mask for actor in range(ACTORS) if (mask := seen == actor).any()}


@pytest.fixture(scope="module", params=["nes", "gbc"])
def play(request, demo_runs):
    return Play(f"demo-{request.param}", demo_runs[request.param])


def test_each_actor_on_screen_is_one_object_and_the_rest_are_none(play):
    off_screen = partly_hidden = 0
    for frame, state in play.every(7):
        actors, sprites = play.actors(state), [o for o in frame.objects if o.is_sprite and o.visible_share]
        assert len(sprites) == len(actors), frame.index
        for actor, mask in actors.items():
            thing = frame.objects[int(frame.objects.instances[mask][0])]
            assert np.array_equal(thing.mask, mask), frame.index
            assert thing.label == play.truth.rules["pose_label"][state["pose"][actor]]
            assert thing.is_avatar == (actor == HERO)
            partly_hidden += thing.visible_share < 1
        off_screen += np.count_nonzero(state["pose"]) - len(actors)
    assert off_screen > 100 and partly_hidden > 20


def test_each_block_that_affords_something_is_one_object(play):
    for frame, state in play.every(23):
        height, width = frame.scene.shape
        expected = set()
        for (row, column), label in np.ndenumerate(play.truth.rules["block_label"][state["map"]]):
            x = column * BLOCK_SIZE - int(state["camera_x"])
            y = row * BLOCK_SIZE - int(state["camera_y"]) + play.top
            if is_thing(label) and -BLOCK_SIZE < x < width and play.top - BLOCK_SIZE < y < height:
                expected.add((int(label), (x, y, x + BLOCK_SIZE, y + BLOCK_SIZE)))
        assert sorted((o.label, tuple(o.box)) for o in frame.objects if not o.is_sprite) == sorted(expected)


def test_the_scroll_is_the_cameras(play):
    for (before, first), (index, second) in pairwise(play.states.items()):
        moved = [int(second[axis]) - int(first[axis]) for axis in ("camera_x", "camera_y")]
        expected = (*moved, False) if index == before + 1 else (0, 0, True)
        assert play.frames[index].objects.scroll == expected, index


def test_tracks_and_velocities_follow_the_actors(play):
    last, actors_of_track, checked, blinks = {}, defaultdict(set), 0, 0
    for frame, state in play.every(1):
        for actor, mask in play.actors(state).items():
            thing = frame.objects[int(frame.objects.instances[mask][0])]
            place = np.array([state["x"][actor], state["y"][actor]], int)
            life = state["room"], thing.label
            actors_of_track[thing.track].add(actor if actor == HERO else (actor, state["room"]))
            index, was, at, track = last.get(actor, (-99, None, None, None))
            if (actor == HERO or actor >= FIRST_ENEMY) and was == life and frame.index - index <= 3:
                assert thing.track == track, (frame.index, actor)
                assert thing.velocity == pytest.approx((place - at) / (frame.index - index)), frame.index
                checked, blinks = checked + 1, blinks + (frame.index - index > 1)
            last[actor] = frame.index, life, place, thing.track
    assert actors_of_track[0] == {HERO} and all(len(actors) == 1 for actors in actors_of_track.values())
    assert checked > 2000 and blinks > 10


def test_a_relative_position_is_from_the_avatar(play):
    frame = play.frames[300]
    coin, avatar = next(o for o in frame.objects if not o.is_sprite), frame.objects.avatar
    assert avatar.relative_position == (0, 0)
    assert np.add(avatar.box.centre, coin.relative_position).tolist() == list(coin.box.centre)


def test_tracks_are_the_same_in_any_order_of_reading(demo_runs):
    indices = range(history.SPAN - 3, 4 * history.SPAN, 85)
    forwards, backwards = (affordmap.open(demo_runs["nes"]) for _ in range(2))
    expected = [[thing.track for thing in forwards[index].objects] for index in indices]
    assert [[thing.track for thing in backwards[index].objects] for index in indices[::-1]] == expected[::-1]
    assert all(len(set(tracks)) == len(tracks) > 5 for tracks in expected)
