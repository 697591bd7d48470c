import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import affordmap
from affordmap import UNKNOWN, Frames
from affordmap import Affordance as A
from affordmap.games.demo.memory import Mode, read_rules
from affordmap.instrument.rom import load_rom
from affordmap.labeler.labeller import Labeller
from affordmap.labeler.levels import stitch_levels
from tests.demo_truth import REPLAYS, ROMS, shown_states
from tests.labeler.staging import COLOURS, frame, labeller, parts, random_world, scene, view_of

WORLD = random_world()
DIM, BLACK = (0, 0x400000, 0x004000, 0x000040), (0, 0, 0, 0)


@dataclass
class Staged:
    shots: list

    def __len__(self):
        return len(self.shots)

    def frame(self, index, labels):
        episode, shot = self.shots[index]
        return frame(shot, labels, index=index, episode=episode, tick=4 * index)


def stitch(*episodes, labels=None):
    shots = [(number, scene(tiles)) for number, episode in enumerate(episodes) for tiles in episode]
    return stitch_levels(Frames(Path("staged"), labels or Labeller(None), Staged(shots), range(len(shots))))


def walk(world, start=0, stop=0, **fields):
    lefts = [start] * 5 + list(range(start, stop, 3)) + [stop] * 5
    return [view_of(world, left, **fields) for left in lefts]


def arts(level):
    return level.cells["tile"]["high"].tolist()


@pytest.mark.parametrize("console", ["nes", "gbc"])
def test_each_room_of_the_demo_is_its_map_in_ram(demo_runs, console, tmp_path):
    game, rooms = f"demo-{console}", {}
    for state in shown_states(game, REPLAYS[game][0]):
        if state["mode"] == Mode.PLAY:
            rooms.setdefault(state["room"], read_rules(load_rom(ROMS[game]))["block_label"][state["map"]])
    if console == "nes":
        rooms[3][8, 29] = 0  # Every replay opens this gate before it is in full view.
    affordmap.export(demo_runs[console], "vglc", tmp_path, every=2, jobs=1)
    legend = json.loads((tmp_path / "legend.json").read_text())["tiles"]
    assert len(list((tmp_path / "levels").iterdir())) == len(rooms) == 4
    for number, truth in rooms.items():
        lines = (tmp_path / f"levels/{number}.txt").read_text().splitlines()
        labels = np.array(Image.open(tmp_path / f"labels/{number}.png"))[::16, ::16]
        seen = labels != UNKNOWN
        assert np.array_equal(labels[seen], truth[seen]) and seen.mean() > 0.9
        assert Image.open(tmp_path / f"images/{number}.png").size == (512, 192)
        for row, column in np.argwhere(seen):
            assert set(legend[lines[row][column]]) - {"passable", "empty"} == set(
                A(int(truth[row, column])).names
            )


def test_visits_that_overlap_are_joined_and_other_places_are_not():
    other = random_world(20, seed=1)
    levels = stitch(walk(WORLD, 0, 120), walk(other), walk(WORLD, 240, 320), walk(WORLD, 100, 260))
    assert [arts(level) for level in levels] == [WORLD.tolist(), other.tolist()]
    assert [level.visits for level in levels] == [3, 1]


@pytest.mark.parametrize("order", [1, -1])
def test_a_level_keeps_its_coins_however_many_are_taken(order):
    coins, taken = labeller((parts(np.arange(8), 0, 0), A.GETTABLE)), np.where(WORLD < 8, 39, WORLD)
    (level,) = stitch(*[walk(WORLD, 0, 40), walk(taken, 0, 40)][::order], labels=coins)
    assert arts(level)[5][:23] == WORLD[5, :23].tolist()


def test_rooms_that_differ_in_their_hazards_are_two():
    spikes = labeller((parts(np.arange(8), 0, 0), A.DANGEROUS))
    assert len(stitch(walk(WORLD), walk(np.where(WORLD < 8, 39, WORLD)), labels=spikes)) == 2


def test_a_room_drawn_in_the_dark_is_mapped_as_it_was_shown():
    half = WORLD * (np.arange(60) < 15)
    (level,) = stitch(walk(half, colours=BLACK) + walk(WORLD), walk(WORLD, colours=BLACK))
    assert arts(level) == WORLD[:, :20].tolist()


def test_cells_first_seen_during_a_fade_get_their_usual_colours():
    (level,) = stitch(walk(WORLD) * 4 + walk(WORLD, 0, 15, colours=DIM))
    assert level.cells.shape == (18, 22) and (level.cells["tile"]["colours"] == COLOURS).all()


def test_what_was_never_on_screen_is_unknown_and_transparent():
    world = random_world(40, 40)
    (level,) = stitch(
        [view_of(world, step, step) for step in [0] * 5 + list(range(0, 33, 2))],
        labels=labeller((view_of(world), 0)),
    )
    assert (level.labels[0, -1], level.image[0, -1, 3]) == (UNKNOWN, 0)
    assert (level.labels[0, 0], level.image[0, 0, 3]) == (0, 255)
