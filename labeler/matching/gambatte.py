"""Plays stable-retro's Game Boy movies on Gambatte, which has no tap, and matches their frames.

The art comes from the emulator's own save states, so the game needs no graphics pack.
"""

import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from affordmap.games.game import Game
from affordmap.instrument.console import Buttons, Console, Crop
from affordmap.instrument.errors import AffordmapError
from affordmap.instrument.proof import corrected
from affordmap.instrument.recording.takes import Take, take_key
from affordmap.instrument.replays import GambatteReplay, Replay, read_replay
from affordmap.instrument.rom import Rom, load_rom
from affordmap.instrument.scene import Scene
from affordmap.labeler.images import RGB
from affordmap.labeler.labeller import Labeller
from affordmap.labeler.matching.gambatte_state import VideoMemory, has_colour
from affordmap.labeler.matching.harvest import BATCH, pack_of_scenes
from affordmap.labeler.matching.matcher import Matcher
from affordmap.labeler.matching.pack import Pack, merge

if TYPE_CHECKING:
    from affordmap.instrument.recording.writer import EpisodeWriter

PAD = ("B", None, "SELECT", "START", "UP", "DOWN", "LEFT", "RIGHT", "A")
"""stable-retro's order of buttons."""
NOTE = "played on Gambatte; frames that its video memory does not reproduce are labelled by matching"


def _play(rom: Rom, replay: Replay, every: int) -> Iterator[tuple[int, RGB, VideoMemory]]:
    import stable_retro

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "game.gbc" if has_colour(rom) else "game.gb")
        path.write_bytes(rom.data)
        try:
            emulator = stable_retro.RetroEmulator(str(path))
        except RuntimeError as error:
            raise AffordmapError(f"Gambatte cannot run {rom.path} here ({error}); it needs Linux") from error
        try:
            emulator.step()
            state = replay.start_state
            if state and not (len(state) == len(emulator.get_state()) and emulator.set_state(state)):
                raise AffordmapError(
                    f"its start state is not one of {rom.path.name}; give the ROM it was made on"
                )
            bits = np.array([Buttons[name] if name else 0 for name in PAD])
            for row, buttons in enumerate(replay.buttons.tolist()):
                emulator.set_button_mask((bits & buttons > 0).astype(np.uint8))
                emulator.step()
                if row % every == 0:
                    yield row, emulator.get_screen(), VideoMemory(emulator.get_state(), has_colour(rom))
        finally:
            del emulator  # A process can hold only one.


def _pack(rom: Rom, replay: Replay, every: int) -> Pack:
    def scenes() -> Iterator[Scene]:
        for row, picture, memory in _play(rom, replay, every):
            scene = memory.scene()
            exact = corrected(scene.placements, picture).exact
            if not exact or row // every % 4 == 0:
                yield scene if exact else memory.everything()

    pack, remaining = Pack(), scenes()
    while batch := list(islice(remaining, BATCH)):
        pack = merge([pack, pack_of_scenes(batch)])
    return pack


def _record(
    rom: Rom, crop: Crop, replay: Replay, game: Game | None, every: int, writer: "EpisodeWriter"
) -> None:
    full, shape = Console.GAMEBOY.frame_shape(Crop()), Console.GAMEBOY.frame_shape(crop)
    matcher = Matcher(_pack(rom, replay, every), Labeller(game, crop=crop), shape)
    for row, picture, memory in _play(rom, replay, every):
        picture = np.ascontiguousarray(
            picture[crop.top : full[0] - crop.bottom, crop.left : full[1] - crop.right]
        )
        placements = memory.scene().placements
        placements["x"] -= crop.left
        placements["y"] -= crop.top
        scene = corrected(placements, picture)
        writer.add(scene if scene.exact else matcher.match(picture), row, replay.buttons.data[row])


def gambatte_take(rom: Rom, crop: Crop, replay: Replay, game: Game | None, every: int = 1) -> Take:
    source = replay.source.resolve()
    key = take_key(
        rom.data, str(source), tuple(crop), every, replay.buttons.tobytes(), replay.start_state or b""
    )
    return Take(key, source, len(replay), partial(_record, rom, crop, replay, game, every), notes=(NOTE,))


def gambatte_takes(
    path: Path, movies: Iterable[Path], game: Game, every: int, failures: list[str]
) -> list[Take]:
    rom, takes = load_rom(path), []
    for movie in movies:
        try:
            read_replay(movie, rom)
            failures.append(f"{movie} needs no matching; give it to `affordmap record`")
        except GambatteReplay as sound:
            takes.append(gambatte_take(rom, game.adapter.crop or Crop(), sound.replay, game, every))
        except AffordmapError as error:
            failures.append(str(error))
    return takes
