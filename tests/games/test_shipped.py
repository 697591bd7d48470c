import csv
import re

import pytest

import affordmap
from affordmap.games.game import ADAPTER, SHIPPED, read_game
from affordmap.instrument.rom import load_rom
from affordmap.labeler.coverage import measure_coverage
from affordmap.labeler.labeller import Labeller

FOLDERS = sorted(path.parent for path in SHIPPED.glob(f"*/{ADAPTER}"))
OTHERS = [folder.name for folder in FOLDERS if not folder.name.startswith("demo-")]


def test_each_rom_has_one_folder():
    hashes = [sha1 for folder in FOLDERS for sha1 in read_game(folder).adapter.roms]
    assert len(set(hashes)) == len(hashes) >= len(FOLDERS) >= 8


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_it_loads_and_names_its_avatar(folder):
    game = read_game(folder)
    assert game.adapter.console and game.adapter.start and game.adapter.episode.end
    assert "avatar" in {entry.name for entry in Labeller(game).dictionary.values()}


@pytest.mark.parametrize("name", OTHERS)
def test_other_peoples_games_are_credited_and_hold_no_art(name):
    folder = SHIPPED / name
    assert "Model-labelled" in read_game(folder).adapter.credit
    files = sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))
    assert files == ["decisions.csv", "game.toml", "labels.csv"]
    with (folder / "labels.csv").open() as file:
        for row in csv.DictReader(file):
            # A pattern's pixels take 32 hex digits. Its hash takes 16.
            assert re.fullmatch("p[0-9a-f]{16}", row["pattern"]) and max(map(len, row.values())) < 32


@pytest.mark.parametrize("name", OTHERS)
def test_its_rom_finds_it_and_its_start_leads_to_known_play(name, roms, tmp_path):
    [rom] = roms.glob(f"{name}.*")
    assert load_rom(rom).sha1 in read_game(SHIPPED / name).adapter.roms
    affordmap.record(rom, [], tmp_path, explore=1500, seed=7, every=20, jobs=1)
    coverage = measure_coverage(affordmap.open(tmp_path))
    assert coverage.known > 0.995 and coverage.sprites_known > 0.95 and coverage.affordances["solid"] > 0.01
