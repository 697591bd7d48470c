"""From a ROM and replays to a recording."""

from collections.abc import Iterable
from pathlib import Path

from affordmap.games.lookup import GameChoice, find_game
from affordmap.instrument.errors import AffordmapError
from affordmap.instrument.playback import replay_take, rom_header
from affordmap.instrument.recording.build import Outcome, Progress, build_recording
from affordmap.instrument.replays import GambatteReplay, find_replays, parse_inputs, read_replay
from affordmap.instrument.rom import load_rom


def record(
    rom: str | Path,
    replays: str | Path | Iterable[str | Path],
    output: str | Path,
    *,
    explore: int | None = None,
    seed: int = 0,
    start: str | None = None,
    every: int = 1,
    game: GameChoice = None,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Outcome:
    """Plays each replay, or folder of replays, into an episode of the recording at `output`.

    `explore` adds that many frames of the explorer's own play: onward from wherever the replays went, or
    without any, from power-on and the inputs in `start`, which are by default the game's own.

    Replays that fail are listed in the outcome, and do not stop the rest. If all do, this raises.
    """
    if every < 1:
        raise AffordmapError(f"cannot keep one frame in {every}; give 1 or more")
    if explore is not None and explore < 1:
        raise AffordmapError(f"cannot explore for {explore} frames; give 1 or more")
    if explore is None and (start is not None or seed):
        raise AffordmapError("--seed and --start are for exploring; add --explore FRAMES")
    cartridge = load_rom(rom)
    found = find_game(game, cartridge.sha1, cartridge.console)
    crop = (found and found.adapter.crop) or cartridge.console.default_crop
    paths = find_replays(map(Path, [replays] if isinstance(replays, str | Path) else replays))
    if not paths and not explore:
        raise AffordmapError("there is nothing to play; give a replay, or --explore FRAMES")
    if paths and start is not None:
        raise AffordmapError(
            "exploring goes on from the replays, so it has no use for --start; give only one"
        )
    given, takes, unread = [], [], []
    for path in paths:
        try:
            given.append(read_replay(path, cartridge))
            takes.append(replay_take(cartridge, crop, given[-1], every))
        except GambatteReplay as other:
            from affordmap.labeler.matching.gambatte import gambatte_take

            takes.append(gambatte_take(cartridge, crop, other.replay, found, every))
        except AffordmapError as error:
            unread.append(str(error))
    header = rom_header(cartridge, crop, found.reference if found and game is not None else None)
    if takes and not given and not explore:
        header = header.model_copy(update={"emulator": "Gambatte"})
    if explore and (takes or not paths):
        from affordmap.instrument.exploring.episodes import write_episodes

        opening = parse_inputs(found.adapter.start if found and start is None else start or "")
        made = write_episodes(Path(output), header, cartridge, explore, seed, opening, given, progress)
        takes += [replay_take(cartridge, crop, read_replay(path, cartridge), every) for path in made]
    outcome = build_recording(Path(output), header, takes, jobs, cluster, progress) if takes else Outcome()
    outcome.failures[:0] = unread
    outcome.raise_if_all_failed()
    return outcome
