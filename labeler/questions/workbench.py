"""A recording and its game, open for labelling. The page and the contact sheets both work through this.

The files are the only truth: each decision reads them under a lock, changes them, and saves them.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import count

import numpy as np

from affordmap.games.game import ADAPTER, Game, Region, is_name, read_game
from affordmap.instrument.errors import AffordmapError
from affordmap.instrument.recording.reader import Recording
from affordmap.labeler.dictionary import Dictionary, Key, Source
from affordmap.labeler.labeller import Labeller
from affordmap.labeler.labels_csv import labels_lock, read_dictionary, write_dictionary
from affordmap.labeler.questions.asking import Question, labelled_things, open_questions, piece_guesses
from affordmap.labeler.questions.decisions import Change, DecisionLog, entry_changes
from affordmap.labeler.questions.entries import enter_answer
from affordmap.labeler.questions.pictures import Portraits
from affordmap.labeler.questions.screens import Box, Screens, inside
from affordmap.labeler.questions.survey import Survey
from affordmap.labeler.questions.tally import Tally
from affordmap.labeler.questions.things import Things
from affordmap.labeler.schema import UNKNOWN, Affordance

EVEN_FRAMES, RARE_FRAMES = 500, 400


def describe(label: int) -> str:
    return " ".join(Affordance(label).names) or "none"


class Workbench:
    """Not safe to share between threads."""

    def __init__(
        self, recording: Recording, game: Game, even: int = EVEN_FRAMES, rare: int = RARE_FRAMES
    ) -> None:
        if not len(recording):
            raise AffordmapError(f"{recording.folder} has no frames; record into it first")
        self.recording, self.game, self._sizes = recording, game, (even, rare)
        self.log = DecisionLog(game)
        self.undoable: list[Change] = []
        self.redoable: list[Change] = []
        self.revision = 0
        """It rises whenever a label may have changed."""
        self._read_files()
        self.survey_again()

    def survey_again(self) -> None:
        """Looks for rare things that are still unknown."""
        self.survey = Survey(self.recording, self.dictionary, *self._sizes)
        self._flat = set(self.survey.art["pattern"][self.survey.flat].tolist())
        self.tally = Tally(self.survey, self.labeller)
        self._portraits: tuple[bytes, Portraits] | None = None
        for derived in ("things", "screens"):
            self.__dict__.pop(derived, None)

    @cached_property
    def things(self) -> Things:
        return Things(self.survey)

    @cached_property
    def screens(self) -> Screens:
        return Screens(self.survey)

    @property
    def portraits(self) -> Portraits:
        """They show things where no region overrules them, and so are made again when that changes."""
        overruled = self.tally.piece.tobytes() + self.tally.by_region.tobytes()
        if self._portraits is None or self._portraits[0] != overruled:
            self._portraits = overruled, Portraits(self.things, self.tally)
        return self._portraits[1]

    def _file_contents(self) -> list[bytes | None]:
        paths = self.game.folder / ADAPTER, self.game.labels_path
        return [path.read_bytes() if path.exists() else None for path in paths]

    def _read_files(self) -> None:
        contents = self._file_contents()
        game = read_game(self.game.folder)
        self._use(game, read_dictionary(game))
        self._contents, self.decisions = contents, len(self.log.read())

    def _use(self, game: Game, dictionary: Dictionary) -> None:
        self.game, self.dictionary = game, dictionary
        self.labeller = Labeller(game, crop=self.recording.manifest.crop, dictionary=dictionary)
        self.revision += 1

    def refresh(self) -> bool:
        """Takes in what anything else has saved. False if there was nothing."""
        if self._file_contents() == self._contents:
            return False
        self._read_files()
        self.tally = Tally(self.survey, self.labeller)
        return True

    def questions(self) -> list[Question]:
        return open_questions(self.things, self.tally)

    def labelled(self) -> list[Question]:
        return labelled_things(self.things, self.tally, self.dictionary)

    @contextmanager
    def _editing(self) -> Iterator[None]:
        with labels_lock(self.game):
            self.refresh()
            yield

    def _save(self, change: Change) -> None:
        game, dictionary = self.game, Dictionary(self.dictionary)
        change.apply_to_entries(dictionary)
        regions = {name for name, (_, after) in change.regions.items() if after}
        regions |= game.adapter.regions.keys() - change.regions.keys()
        if missing := {key.region for key in dictionary} - regions - {None}:
            raise AffordmapError(f"entries are narrowed to the region {missing.pop()}, so it must be there")
        if change.regions:
            game = change.apply_to_regions(game)
        if change.entries:
            write_dictionary(game.labels_path, dictionary)
        self._contents = self._file_contents()
        self._use(game, dictionary)
        if change.regions:
            self.tally = Tally(self.survey, self.labeller)
        else:
            self.tally.judge(self.labeller, {(key.kind, key.pattern) for key in change.entries})

    def _do(self, change: Change) -> None:
        self._save(change)
        self.undoable.append(change)
        self.decisions = self.log.add(change.description, *self.tally.known())

    def _decide(self, change: Change) -> bool:
        """False if it changes nothing, and so is no decision."""
        if not (change.entries or change.regions):
            return False
        self._do(change)
        self.redoable.clear()
        return True

    def answer(self, labels: Mapping[Key, Affordance], name: str = "") -> bool:
        name = " ".join(name.split())
        subject = name or " and ".join(sorted({key.kind for key in labels}))
        meaning = " / ".join(map(describe, sorted(set(labels.values()))))
        with self._editing():
            dictionary = Dictionary(self.dictionary)
            enter_answer(dictionary, labels, name, self.tally.in_the_world(), self._flat)
            return self._decide(Change(f"{subject}: {meaning}", entry_changes(self.dictionary, dictionary)))

    def labels_for(
        self, keys: Iterable[Key], label: int | None, region: str | None = None
    ) -> dict[Key, Affordance]:
        """With a `label` of None, each piece takes the label that its pattern has in other blocks."""
        if region is not None and region not in self.labeller.regions.names:
            names = ", ".join(self.labeller.regions.names) or "none yet"
            raise AffordmapError(f"there is no region {region[:40]!r}; the game has {names}")
        if label is None:
            guesses = dict(zip(self.survey.keys, piece_guesses(self.tally).tolist(), strict=True))
            labels = {key: guesses[key] for key in keys if guesses.get(key, UNKNOWN) != UNKNOWN}
        else:
            labels = dict.fromkeys(keys, label)
        return {
            key._replace(block=None, palette=None, region=region) if region else key: Affordance(label)
            for key, label in labels.items()
        }

    def pieces_under(self, frame: int, box: Box, unknown_only: bool, kinds: Iterable[str] = ()) -> list[Key]:
        """The pieces whose middles are in a box of a frame, but for those that a region labels."""
        sample = self.survey.sample(self.checked(frame))
        placements = sample.scene.placements
        regions = self.labeller.regions.of(placements, sample.scene.shape)
        under = np.flatnonzero(inside(placements, box) & (sample.pixels > 0))
        keys = dict.fromkeys(self.labeller.key(placements[index], regions[index]) for index in under)
        verdicts = (self.labeller.judge(key) for key in keys if not kinds or key.kind in kinds)
        return [
            key._replace(region=None)
            for label, key, entry in verdicts
            if label == UNKNOWN or not (unknown_only or entry is None or entry.key.region)
        ]

    def checked(self, frame: int) -> int:
        if not 0 <= frame < len(self.recording):
            raise AffordmapError(f"there is no frame {frame}; the last is {len(self.recording) - 1}")
        return frame

    def region_for(self, frame: int, box: Box | None, sprites: bool = False, always: bool = False) -> Region:
        """The ui region that is this box of a frame, or its whole screen."""
        if box is None:
            return self.screens.whole_screen(self.checked(frame))
        region = self.screens.part_of_screen(self.checked(frame), box, sprites, always)
        across, down = self.labeller.shift()
        x, y = box[0] - across, box[1] - down
        box = max(x, 0), max(y, 0), max(box[2] + min(x, 0), 0), max(box[3] + min(y, 0), 0)
        return region.model_copy(update={"box": box})

    def add_region(self, region: Region, name: str = "") -> bool:
        stem = "-".join(name.lower().split()) or ("box" if region.box else "screen")
        if not is_name(stem):
            raise AffordmapError(
                f"{name[:40]!r} cannot name a region; start with a letter, and use a-z, 0-9 and -"
            )
        with self._editing():
            regions = self.game.adapter.regions
            if region in regions.values():
                return False
            name = next(name for n in count(1) if (name := f"{stem}-{n}" if n > 1 else stem) not in regions)
            return self._decide(Change(f"region {name}", regions={name: (None, region)}))

    def remove_region(self, name: str) -> bool:
        with self._editing():
            region = self.game.adapter.regions.get(name)
            return bool(region) and self._decide(
                Change(f"remove region {name}", regions={name: (region, None)})
            )

    def accept_suggestions(self, keys: Iterable[Key], regions: Iterable[str]) -> bool:
        """Makes these suggested entries and regions given, as they stand."""
        with self._editing():
            change = Change("accept suggestions")
            for entry in filter(None, map(self.dictionary.get, keys)):
                if entry.source is Source.SUGGESTED:
                    change.entries[entry.key] = entry, replace(entry, source=Source.GIVEN)
            for name in regions:
                if (region := self.game.adapter.regions.get(name)) and region.suggested:
                    change.regions[name] = region, region.model_copy(update={"suggested": False})
            return self._decide(change)

    def undo(self) -> Change | None:
        with self._editing():
            if not self.undoable:
                return None
            self._save(self.undoable[-1].reversed())
            self.redoable.append(self.undoable.pop())
            self.decisions = self.log.remove(self.redoable[-1].description)
            return self.redoable[-1]

    def redo(self) -> Change | None:
        with self._editing():
            if not self.redoable:
                return None
            self._do(self.redoable[-1])
            return self.redoable.pop()
