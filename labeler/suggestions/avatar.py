"""Follows the player's sprite from moment to moment, and learns its poses on the way."""

from collections import Counter

from affordmap.instrument.patterns import SIZE
from affordmap.labeler.suggestions.boxes import Box
from affordmap.labeler.suggestions.journal import Figure, Journal, Moment

STEP_LIMIT = 20
"""The farthest that a sprite in an unknown pose may have moved since the last moment."""
NEAR = 48
FOREIGN_SIGHTINGS = 3


class Avatar:
    """A new pose is learnt once the avatar has gone from a known pose, through it, to a known one again.

    So the poses of dying stay unknown, and so does an enemy that passes while the avatar blinks.
    """

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.patterns: set[int] = set()
        self.palettes: set[int] = set()
        self.size = (0, 0)
        self.proof = 0
        """A moment in which it was seen to follow the pad."""
        self._elsewhere: Counter[int] = Counter()
        self._pending: set[int] = set()
        self._arts: list[tuple[int, int]] = []

    def art(self, look: int) -> tuple[int, int]:
        """The look's pattern and palette."""
        if look >= len(self._arts):
            self._arts += self._journal.looks[len(self._arts) :][["pattern", "palette"]].tolist()
        return self._arts[look]

    def knows(self, look: int) -> bool:
        return self.art(look)[0] in self.patterns

    def adopt(self, figure: Figure) -> None:
        for pattern, palette in map(self.art, figure.looks):
            self.patterns.add(pattern)
            self.palettes.add(palette)
            del self._elsewhere[pattern]
        if not any(self.size):
            self.size = figure.box.width, figure.box.height

    def lose_track(self) -> None:
        self._pending.clear()

    def pick_out(self, moment: Moment, last: Box | None, just_seen: bool) -> None:
        """Moves the avatar, if it is there, from the moment's figures to its `avatar`."""
        found = self._known_figure(moment.figures, last)
        if found is None and last and just_seen:
            found = self._successor(moment.figures, last)
        if found is None:
            return self.lose_track()
        moment.avatar = avatar = self._body(found, moment.figures)
        own = set(avatar.placed)
        others = [figure for figure in moment.figures if figure.box.gap(avatar.box) > 0]
        if new := {self.art(look)[0] for look in avatar.looks} - self.patterns:
            self._pending |= new
        else:
            if last and last.distance(avatar.box) <= STEP_LIMIT:
                self.patterns |= {each for each in self._pending if not self._is_foreign(each)}
            self._pending.clear()
            self._elsewhere.update({self.art(look)[0] for figure in others for look in figure.looks})
        beside = ([p for p in f.placed if p not in own] for f in moment.figures if f.box.gap(avatar.box) <= 0)
        moment.figures = others + [Figure.of(parts) for parts in beside if parts]
        return None

    def _is_foreign(self, pattern: int) -> bool:
        return self._elsewhere[pattern] >= FOREIGN_SIGHTINGS

    def _known_figure(self, figures: list[Figure], last: Box | None) -> Figure | None:
        """Enemies may share the avatar's art in another palette, and the status bar may share it all."""
        best, best_rank = None, None
        for figure in figures:
            known = [art for art in map(self.art, figure.looks) if art[0] in self.patterns]
            if not known:
                continue
            distance = last.distance(figure.box) if last else NEAR
            if distance > STEP_LIMIT:
                known = [art for art in known if art[1] in self.palettes]
                shared = all(self._is_foreign(pattern) for pattern, _ in known)
                if 2 * len(known) < len(figure.parts) or (shared and not self._fits(figure.box, 0)):
                    continue
            rank = (distance < NEAR, len(known), -distance)
            if best_rank is None or rank > best_rank:
                best, best_rank = figure, rank
        return best

    def _fits(self, box: Box, slack: int = SIZE) -> bool:
        return abs(box.width - self.size[0]) <= slack and abs(box.height - self.size[1]) <= slack

    def _could_be_own(self, look: int) -> bool:
        pattern, palette = self.art(look)
        return pattern in self.patterns or (palette in self.palettes and not self._is_foreign(pattern))

    def _successor(self, figures: list[Figure], last: Box) -> Figure | None:
        fitting = [
            figure
            for figure in figures
            if last.distance(figure.box) <= STEP_LIMIT
            and self._fits(figure.box)
            and any(map(self._could_be_own, figure.looks))
            and not any(self._is_foreign(self.art(look)[0]) for look in figure.looks)
        ]
        return min(fitting, key=lambda figure: last.distance(figure.box), default=None)

    def _body(self, found: Figure, figures: list[Figure]) -> Figure:
        """Without a weapon or an enemy that was grouped with it, and with any part that was not."""
        beside = [part for figure in figures if figure.box.gap(found.box) <= 0 for part in figure.placed]
        known = [part for part in beside if self.knows(part[0])]
        if known:
            box = Figure.of(known).box
            if box.width >= self.size[0] and box.height >= self.size[1]:
                inside = [
                    (look, x, y)
                    for look, x, y in found.placed
                    if box.gap(Box(x, y, x + SIZE, y + SIZE)) <= -SIZE and self._could_be_own(look)
                ]
                return Figure.of([*{*known, *inside}])
        rest = [part for part in found.placed if not self._is_foreign(self.art(part[0])[0])]
        return Figure.of([*{*known, *rest}])
