"""From captures to a recording."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from affordmap.games.game import Game, edit_game
from affordmap.games.lookup import GameChoice, find_game, game_folder, load_game
from affordmap.instrument.console import Console, Crop
from affordmap.instrument.errors import AffordmapError, first_problem
from affordmap.instrument.files import MEGABYTE, read_limited, write_atomic
from affordmap.instrument.recording.build import Outcome, Progress, build_recording
from affordmap.instrument.recording.manifest import Episode, Manifest, is_recording, read_manifest
from affordmap.instrument.recording.takes import Take, take_key
from affordmap.labeler.captures import Capture, find_captures
from affordmap.labeler.frames import open_frames
from affordmap.labeler.framing import Box, find_framing
from affordmap.labeler.labeller import Labeller
from affordmap.labeler.labels_csv import labels_lock
from affordmap.labeler.matching.learning import learn
from affordmap.labeler.matching.matcher import Matcher
from affordmap.labeler.matching.pack import Pack, read_pack
from affordmap.labeler.matching.packing import require_pack, writable_game

if TYPE_CHECKING:
    from affordmap.instrument.recording.writer import EpisodeWriter

OPTIONS_FILE = "captures.json"
CUT_SHORT = "cut short: "


class Options(BaseModel):
    """What the user said of a capture, in place of a guess."""

    model_config = ConfigDict(frozen=True)
    every: int = 1
    box: Box | None = None
    lines: int | None = None
    grid: tuple[int, int] | None = None


class _Remembered(BaseModel):
    version: Literal[1] = 1
    options: dict[Path, Options] = {}


@dataclass(frozen=True)
class _Setup:
    key: str
    console: Console
    crop: Crop
    pack: Pack = field(compare=False)
    labeller: Labeller = field(compare=False)


@lru_cache(1)
def _matcher(setup: _Setup, grid: tuple[int, int] | None) -> Matcher:
    return Matcher(setup.pack, setup.labeller, setup.console.frame_shape(setup.crop), grid)


def _match_capture(setup: _Setup, capture: Capture, options: Options, writer: "EpisodeWriter") -> None:
    samples = capture.samples()
    try:
        framing = find_framing(samples, setup.console, options.box, options.lines, setup.crop)
    except AffordmapError as error:
        others = f" and {len(capture.files) - 1:,} more" if capture.files[1:] else ""
        raise AffordmapError(
            f"{capture.files[0]}{others}: {error}" if capture.files else str(error)
        ) from error
    matcher = _matcher(setup, options.grid)
    shown = None if framing.shown(setup.crop).all() else framing.shown(setup.crop)
    matcher.calibrate([framing.native(sample, setup.crop) for sample in samples], shown)
    stills, count = capture.stills(options.every), 0
    while True:
        try:
            still = next(stills, None)
            if still is None:
                break
            picture = framing.native(still.image, setup.crop)
        except AffordmapError as error:
            if not count:
                raise
            writer.notes.append(f"{CUT_SHORT}{error}")
            break
        writer.add(matcher.match(picture, shown), still.tick)
        count += 1
    if not capture.files and (count + 1) * options.every < 0.95 * capture.length:
        writer.notes.append(
            f"it ends before the {capture.length:,} frames that its header gives; it may be cut off"
        )
    if not matcher.reader.is_this_game:
        writer.notes.append(
            "little of it is in the graphics pack; if it is this game, add to the pack, or give --box and --lines"
        )


def _take(setup: _Setup, capture: Capture, options: Options) -> Take:
    files = [capture.source / name for name in capture.files] or [capture.source]
    stamps = [(file.name, (stat := file.stat()).st_size, stat.st_mtime_ns) for file in files]
    key = take_key(setup.key, str(capture.source), stamps, options)
    return Take(
        key, capture.source, capture.length, partial(_match_capture, setup, capture, options), capture.files
    )


def _regrouped(captures: Iterable[Capture], episodes: Iterable[Episode]) -> Iterator[Capture]:
    """A picture stays in the episode that has it, so that adding to a folder repeats no frame."""
    earlier: dict[Path, list[tuple[str, ...]]] = {}
    for episode in episodes:
        earlier.setdefault(episode.source, []).append(episode.files)
    for capture in captures:
        left = dict.fromkeys(capture.files)
        for files in earlier.get(capture.source, ()):
            if left.keys() & files and all((capture.source / name).is_file() for name in files):
                yield replace(capture, length=len(files), files=files)
            for name in files:
                left.pop(name, None)
        if left or not capture.files:
            yield replace(capture, length=len(left) or capture.length, files=tuple(left))


def _remembered(run: Path) -> _Remembered:
    path = run / OPTIONS_FILE
    if not (path.exists() and is_recording(run)):
        return _Remembered()
    try:
        return _Remembered.model_validate_json(read_limited(path, 64 * MEGABYTE, "list of options"))
    except ValidationError as error:
        raise AffordmapError(f"{path} is damaged or newer ({first_problem(error)}); delete it") from error


def _guess_console(captures: list[Capture], options: Options) -> Console:
    errors = []
    for capture in captures:
        try:
            return find_framing(capture.samples(), None, options.box, options.lines).console
        except AffordmapError as error:
            errors.append(f"{capture.source}: {error}")
    raise AffordmapError(errors[0])


def _game_to_match(choice: str | Path | Game, console: Console) -> Game:
    game = load_game(choice) if isinstance(choice, Game) or game_folder(choice) else writable_game(choice)
    if game.adapter.console is None:
        with labels_lock(game):
            return edit_game(game, lambda document: document.setdefault("console", console.value))
    return game


def _build(
    run: Path,
    game: Game,
    console: Console,
    work: list[tuple[Capture, Options]],
    others: list[Take],
    jobs: int | None,
    cluster: str | None,
    progress: Progress | None,
) -> Outcome:
    crop, remembered = game.adapter.crop or console.default_crop, _remembered(run)
    pack, labeller = read_pack(game), Labeller(game, crop=crop)
    # Labels are applied on reading, but they say which doubts matter.
    labels = sorted(
        (repr(key), entry.affordances, entry.source) for key, entry in labeller.dictionary.items()
    )
    key = take_key(pack.looks.tobytes(), pack.neighbours.tobytes(), labels, game.adapter.regions, crop)
    takes = [_take(_Setup(key, console, crop, pack, labeller), *item) for item in work] + others
    remembered.options |= {capture.source: options for capture, options in work}
    try:
        outcome = build_recording(
            run,
            Manifest(console=console, crop=crop, game=game.reference),
            takes,
            jobs,
            cluster,
            progress,
        )
    finally:
        if is_recording(run) and {take.key for take in takes} & {
            old.key for old in read_manifest(run).episodes
        }:
            write_atomic(run / OPTIONS_FILE, remembered.model_dump_json(indent=1))
    keys = {take.key for take in takes}
    for episode in read_manifest(run).episodes if is_recording(run) else ():
        if episode.key in keys:
            outcome.failures += [
                note.removeprefix(CUT_SHORT) for note in episode.notes if note.startswith(CUT_SHORT)
            ]
    return outcome


def _learn_from(run: Path, game: Game) -> tuple[Episode, ...]:
    """The episodes that `run` has already. What was labelled in them joins the pack."""
    if not is_recording(run):
        return ()
    manifest = read_manifest(run)
    if manifest.rom is None and manifest.game == game.reference and not game.shipped:
        learn(open_frames(run, game))
    return manifest.episodes


def match(
    captures: str | Path | Iterable[str | Path],
    output: str | Path,
    *,
    game: str | Path | Game,
    every: int = 1,
    console: str | None = None,
    box: Box | None = None,
    lines: int | None = None,
    grid: tuple[int, int] | None = None,
    rom: str | Path | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Outcome:
    """Matches images, folders and videos into the recording at `output`, each video or folder as an episode.

    `game` may be an empty folder. `console`, `box` (x, y, width and height of the game's picture), `lines` (how
    many the picture has) and `grid` (x and y of any tile) each replace a guess. `rom` is for Gambatte's movies.

    Files that fail are listed in the outcome, and do not stop the rest. If all do, this raises.
    """
    if every < 1:
        raise AffordmapError(f"cannot keep one frame in {every}; give 1 or more")
    if console is not None and console.lower() not in list(Console):
        raise AffordmapError(f"{console!r} is no console; give {' or '.join(Console)}")
    paths = [Path(captures)] if isinstance(captures, str | Path) else list(map(Path, captures))
    movies, options = (
        [path for path in paths if path.suffix.lower() == ".bk2"],
        Options(every=every, box=box, lines=lines, grid=grid),
    )
    if bool(movies) != bool(rom):
        raise AffordmapError(
            "a .bk2 movie is played on its ROM; give both the movie and --rom ROM, or neither"
        )
    kind = Console.GAMEBOY if movies else Console(console.lower()) if console else None
    # A bare name that is nowhere is more likely misspelt than new.
    is_new = (
        not isinstance(game, Game)
        and not game_folder(game)
        and (Path(game).exists() or Path(game).parent.parts)
    )
    if not is_new:
        game = find_game(game, None, kind) or game
        assert isinstance(game, Game)
        kind = kind or game.adapter.console
        if paths != movies:
            require_pack(game)
    unread: list[str] = []
    found = find_captures((path for path in paths if path not in movies), unread)
    if not found and not movies:
        Outcome(
            failures=unread or ["there is nothing to match; give an image, folder or video"]
        ).raise_if_all_failed()
    kind = kind or _guess_console(found, options)
    game, run = _game_to_match(game, kind), Path(output)
    played = []
    if rom:
        from affordmap.labeler.matching.gambatte import gambatte_takes

        played = gambatte_takes(Path(rom), movies, game, every, unread)
    work = [(capture, options) for capture in _regrouped(found, _learn_from(run, game))]
    outcome = _build(run, game, kind, work, played, jobs, cluster, progress)
    outcome.kept += not (work or played) and bool(found)
    outcome.failures[:0] = unread
    outcome.raise_if_all_failed()
    return outcome


def match_again(
    run: str | Path, game: GameChoice = None, jobs: int | None = None, progress: Progress | None = None
) -> Outcome:
    """Adds what has been labelled in a matched recording to the pack, and matches all its captures again."""
    run, frames = Path(run), open_frames(run, game)
    manifest = frames.recording and frames.recording.manifest
    if not (manifest and manifest.console and frames.game) or manifest.rom:
        raise AffordmapError(f"{run} is not a recording of matched captures; make one with affordmap match")
    if not frames.game.shipped:
        learn(frames)
    remembered, work, lost = _remembered(run).options, [], []
    for episode in manifest.episodes:
        files = [episode.source / name for name in episode.files] or [episode.source]
        if missing := [file for file in files if not file.is_file()]:
            lost.append(f"{missing[0]} is gone, so its episode was kept as it is; put it back")
        elif episode.source.suffix.lower() != ".bk2":
            options = remembered.get(episode.source, Options())
            work.append((Capture(episode.source, episode.frames * options.every, episode.files), options))
    outcome = _build(run, frames.game, manifest.console, work, [], jobs, None, progress)
    outcome.failures[:0] = lost
    return outcome
