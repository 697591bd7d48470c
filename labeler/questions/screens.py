"""Whole screens to offer as UI, and the marker blocks by which a region knows its screen."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from affordmap.games.game import Region
from affordmap.instrument.errors import AffordmapError
from affordmap.instrument.patterns import SIZE
from affordmap.instrument.scene import Layer, Placements
from affordmap.labeler.labels_csv import block_name
from affordmap.labeler.questions.survey import Sample, Survey
from affordmap.labeler.questions.tally import Tally
from affordmap.labeler.schema import UNKNOWN

Box = tuple[int, int, int, int]
"""x, y, width and height."""

MOST_MARKERS = 15
ALIKE = 0.5
"""Two frames are one screen if they have this share of their tiles in common, wherever those are."""
NEARLY_AS_GOOD = 0.9


@dataclass(frozen=True)
class Screen:
    frame: int
    share: float
    """Its unknown pixels, as a share of all the recording's."""


def inside(placements: Placements, box: Box) -> NDArray[np.bool_]:
    """Whose middle is in the box."""
    x, y = placements["x"] + SIZE // 2 - 1 - box[0], placements["y"] + SIZE // 2 - 1 - box[1]
    return (x >= 0) & (x < box[2]) & (y >= 0) & (y < box[3])


class Screens:
    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.blocks, self._block_of = np.unique(survey.art["block"], return_inverse=True)
        self._drawn = (np.bincount(self._block_of, ~survey.flat) > 0) & (self.blocks != 0)
        self._shown = self._table(survey.samples)
        self._pattern_of = np.unique(survey.art["pattern"], return_inverse=True)[1]
        self._counted = ~survey.flat & (survey.art["layer"] != Layer.SPRITE.value)
        self._counts = np.array([self._count_tiles(sample) for sample in survey.samples])
        self._totals = self._counts.sum(1)

    def _count_tiles(self, sample: Sample) -> NDArray[np.int16]:
        patterns = self._pattern_of[sample.pieces[self._counted[sample.pieces]]]
        return np.bincount(patterns, minlength=self._pattern_of.max() + 1).astype(np.int16)

    def _table(self, samples: list[Sample], box: Box | None = None, within: bool = True) -> NDArray[np.bool_]:
        """(samples, blocks): which blocks each shows, anywhere or on one side of a box. Flat ones never count."""
        table = np.zeros((len(samples), len(self.blocks)), bool)
        for row, sample in zip(table, samples, strict=True):
            pieces = sample.pieces[inside(sample.scene.placements, box) == within] if box else sample.pieces
            row[self._block_of[pieces]] = True
        return table & self._drawn

    def _likeness(self, counts: NDArray[np.int16]) -> NDArray[np.float64]:
        """For each sample, the share of tiles that it has in common with a frame that has these."""
        common = np.minimum(self._counts[:, counts > 0], counts[counts > 0]).sum(1)
        return np.asarray(common / np.maximum(self._totals, max(counts.sum(), 1)))

    def offers(self, tally: Tally, most: int) -> list[Screen]:
        """Frames unlike each other, with what is unknown on each one's screen."""
        survey = self.survey
        unknown = survey.row_pixels * tally.rows_of(tally.labels == UNKNOWN)
        shares = np.bincount(survey.row_sample, unknown, len(survey.samples)) * survey.weights / survey.area
        waiting, screens = (shares > 0) & self._shown.any(1), []
        brightness = [sample.scene.placements["colours"][::16].std() for sample in survey.samples]
        while waiting.any() and len(screens) < 4 * most:
            first = (shares * waiting).argmax()
            members = waiting & (self._likeness(self._counts[first]) >= ALIKE)
            members[first] = True
            typical = np.median(self._counts[members][:: -(-members.sum() // 15)], axis=0).astype(np.int16)
            clearest = (members * (1 + self._likeness(typical) * brightness)).argmax()
            # Titles and menus have much to ask about that no other screen has.
            own = (self._shown[members].any(0) & ~self._shown[~members].any(0)).sum()
            share = float(shares[members].sum())
            screens.append((share * (1 + own), Screen(survey.samples[clearest].index, share)))
            waiting &= ~members
        return [screen for _, screen in sorted(screens, key=lambda pair: -pair[0])[:most]]

    def whole_screen(self, frame: int) -> Region:
        """Its markers are blocks that are seen on this screen and on no other."""
        sample = self.survey.sample(frame)
        blocks, counts = self._table([sample])[0], self._count_tiles(sample)
        shown, weights = self._shown[:, blocks], self.survey.weights
        seen = 1 + weights @ shown
        purity = (1 + (weights * self._likeness(counts)) @ shown) / seen
        # A screen that is half drawn has few tiles, but none from elsewhere.
        foreign = self._counts[:, counts > 0].sum(1) < ALIKE * self._totals
        purity[shown[foreign].any(0)] = 0
        if not purity.any():
            raise AffordmapError(
                f"frame {frame} has no block that is only on that screen; draw a box, or label its things as ui"
            )
        seen[purity < NEARLY_AS_GOOD * purity.max()] = 0
        return Region(sprites=True, markers=self._steadiest(self.blocks[blocks], seen))

    def part_of_screen(self, frame: int, box: Box, sprites: bool, always: bool) -> Region:
        """Unless `always`, it counts only while the blocks that are seen nowhere but in the box are there."""
        sample = self.survey.sample(frame)
        layers = sample.scene.placements["layer"][inside(sample.scene.placements, box)]
        window = set(layers.tolist()) - {Layer.SPRITE} == {Layer.WINDOW}
        if always:
            return Region(box=box, sprites=sprites, window=window)
        blocks = self._table([sample], box)[0]
        # A block that the box's edge cuts is outside it too, and so is only trusted with room to spare.
        wider = (box[0] - SIZE, box[1] - SIZE, box[2] + 2 * SIZE, box[3] + 2 * SIZE)
        seen = 1 + self.survey.weights @ self._shown[:, blocks]
        outside = self._table([*self.survey.samples, sample], wider, within=False)[:, blocks]
        seen[np.append(self.survey.weights, 1) @ outside > (1 - NEARLY_AS_GOOD) * seen] = 0
        if not seen.any():
            raise AffordmapError(
                f"nothing in that box tells frame {frame} from others; choose 'always' to make it ui in every frame"
            )
        return Region(
            box=box, sprites=sprites, window=window, markers=self._steadiest(self.blocks[blocks], seen)
        )

    @staticmethod
    def _steadiest(blocks: NDArray[np.uint64], seen: NDArray[np.float64]) -> tuple[str, ...]:
        """Counters and blinking words are seen less often than what is around them."""
        best = np.argsort(-seen, kind="stable")[:MOST_MARKERS]
        return tuple(map(block_name, blocks[best[seen[best] >= NEARLY_AS_GOOD * seen.max()]].tolist()))
