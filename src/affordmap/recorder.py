"""From a ROM and replays to a recording."""

from collections.abc import Iterable
from pathlib import Path

from affordmap.games.lookup import GameChoice, find_game
from affordmap.instrument.errors import AffordmapError
from affordmap.instrument.playback import replay_take, rom_header
from affordmap.instrument.recording.build import Outcome, Progress, build_recording
from affordmap.instrument.replays import find_replays, read_replay
from affordmap.instrument.rom import load_rom


def record(
    rom: str | Path,
    replays: str | Path | Iterable[str | Path],
    output: str | Path,
    *,
    every: int = 1,
    game: GameChoice = None,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Outcome:
    """Plays each replay, or folder of replays, into an episode of the recording at `output`.

    Replays that fail are listed in the outcome, and do not stop the rest. If all do, this raises.
    """
    if every < 1:
        raise AffordmapError(f"cannot keep one frame in {every}; give 1 or more")
    cartridge = load_rom(rom)
    found = find_game(game, cartridge.sha1, cartridge.console)
    crop = (found and found.adapter.crop) or cartridge.console.default_crop
    paths = find_replays(map(Path, [replays] if isinstance(replays, str | Path) else replays))
    if not paths:
        raise AffordmapError("there is nothing to play; give a replay")
    takes, unread = [], []
    for path in paths:
        try:
            takes.append(replay_take(cartridge, crop, read_replay(path, cartridge), every))
        except AffordmapError as error:
            unread.append(str(error))
    header = rom_header(cartridge, crop, found.reference if found and game is not None else None)
    outcome = build_recording(Path(output), header, takes, jobs, cluster, progress) if takes else Outcome()
    outcome.failures[:0] = unread
    outcome.raise_if_all_failed()
    return outcome
