"""Turns a picture at the console's own size into a Scene."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from affordmap.instrument.painter import paint
from affordmap.instrument.patterns import SIZE, name_patterns
from affordmap.instrument.proof import corrected
from affordmap.instrument.scene import CERTAIN, PLACEMENT, UNCLIPPED, Layer, Placements, Scene
from affordmap.labeler.dictionary import Kind
from affordmap.labeler.images import RGB
from affordmap.labeler.labeller import Labeller
from affordmap.labeler.matching.bits import AREA, Mask, find, masks_of
from affordmap.labeler.matching.blocks import Numbers
from affordmap.labeler.matching.cells import INNER, PAD, Cells, cell_rows, cut_cells, padded, paint_cells
from affordmap.labeler.matching.colours import (
    SURE,
    Calibration,
    Colours,
    calibrate,
    colours_shown,
    picture_words,
    to_words,
)
from affordmap.labeler.matching.detectors import all_agree
from affordmap.labeler.matching.grid import RICH_EDGES, Band, GridFinder, window_signatures
from affordmap.labeler.matching.leftovers import differing, name_blocks, own_sprites, own_tiles, sprite_blobs
from affordmap.labeler.matching.pack import Origin, Pack, look_labels
from affordmap.labeler.matching.sightings import (
    TELLING_EDGES,
    Lighting,
    Sightings,
    light,
    nearest_arts,
    sight,
)
from affordmap.labeler.matching.sprite_choice import SEARCHES, Parts, Search, SpriteFinder, grown
from affordmap.labeler.matching.sprite_index import SpriteIndex
from affordmap.labeler.matching.tile_index import TileIndex
from affordmap.labeler.matching.tiles import TileFinder, Tiles, block_cells, no_tiles
from affordmap.labeler.regions import NO_REGION

NOISY_CONTRAST = 20
LEAST_CERTAINTY = 0.6
"""Where the art fits entries with different labels, the likeliest label needs this chance, or none is given."""
RECOGNISED_SHARE = 0.2
"""Of a picture's distinct detailed cells, how many the pack must have for its plain ones to be trusted."""
CALIBRATION_ROUNDS = 4
MOST_SECOND_OPINIONS = 100
MOST_SEARCHES, MOST_ODD_CELLS = 9, 12
NEARBY = np.ones((15, 15), np.uint8)


class _Picture(NamedTuple):
    """A picture on its grid. The maps are padded."""

    words: NDArray[np.uint32]
    visible: Mask
    shown: Colours
    clean: bool
    margin: bool
    rows: NDArray[np.void]
    cells: Cells
    seen: Sightings
    recognised: bool
    blank: bool


class Matcher:
    def __init__(
        self, pack: Pack, labeller: Labeller, shape: tuple[int, int], grid: tuple[int, int] | None = None
    ) -> None:
        """The labels only say which doubts matter. `grid` is the x and y of any cell, if that is known."""
        self.labeller, self.shape, self.grid = labeller, shape, grid
        self.tiles = TileIndex(pack, partial(look_labels, labeller))
        self.sprites = SpriteIndex(pack, self.tiles, partial(look_labels, labeller))
        self.calibration = Calibration.none(self.tiles.colours)
        self.is_this_game = True

        layout, origins = pack.layout[0], pack.looks["origin"]
        splits = np.minimum(layout["splits"][: shape[0]] / max(0.02 * layout["frames"], 1), 1)
        self._grids = GridFinder(shape[0], self.tiles.signature_filter, splits)
        self._has_margins = layout["margins"] > layout["frames"] / 2
        self._may_have_margins = layout["margins"] > 0 or not layout["frames"]
        self._recorded = bool((origins == Origin.RECORDED).any())
        self._growing = bool((origins == Origin.CAPTURED).all())
        entries = labeller.dictionary
        self._taken = {
            kind: np.unique(np.uint64([key.pattern for key in entries if key.kind is kind and not key.block]))
            for kind in Kind
        }
        by_palette: dict[object, set[int]] = {}
        for key, entry in entries.items():
            if key.palette is not None and key.kind is Kind.TILE:
                by_palette.setdefault((key.pattern, key.block), set()).add(entry.affordances)
        patterns = [key[0] for key, labels in by_palette.items() if len(labels) > 1]  # type: ignore[index]
        self._palette_matters = find(np.unique(np.uint64(patterns)), self.tiles.arts["pattern"]) >= 0

    def calibrate(self, samples: Sequence[RGB]) -> None:
        """Learns a capture's palette from some of its pictures."""
        pictures = [self._read(sample, None) for sample in samples]
        detailed = [picture for picture in pictures if len(picture.cells.visible) > 8]
        self.is_this_game = not detailed or any(picture.recognised for picture in detailed)
        self.calibration = self._calibrated([picture for picture in pictures if picture.recognised])

    def _calibrated(self, pictures: Sequence[_Picture]) -> Calibration:
        calibration, index = Calibration.none(self.tiles.colours), self.tiles
        if pictures:
            seen = Sightings(*map(np.concatenate, zip(*(picture.seen for picture in pictures), strict=True)))
            edges, clean = index.shape_edges[seen.shapes, None], all(picture.clean for picture in pictures)
            for turn in range(CALIBRATION_ROUNDS):
                # A flat cell could be any flat art, until the others have told the palette.
                counted = (seen.sizes >= 4) & ((edges >= TELLING_EDGES) | (edges == 0) & (turn > 1))
                colours = index.class_colours[nearest_arts(seen, index, calibration.expected)[0]]
                calibration = calibrate(index.colours, colours[counted], seen.means[counted], clean)
        return calibration

    def _calibration_for(self, read: _Picture) -> Calibration:
        """The capture's, unless the picture has another palette, as one screenshot of a folder may."""
        rich = self.tiles.shape_edges[read.seen.shapes] >= RICH_EDGES
        if read.clean and read.recognised and not self._growing and rich.any():
            gaps = nearest_arts(read.seen, self.tiles, self.calibration.expected)[1][rich]
            if gaps.min() > SURE / 2:
                return self._calibrated([read])
        return self.calibration

    def _has_margin(self, grey: NDArray[np.uint8], contrast: int) -> bool:
        """Whether the console blanked the left 8 pixels, as the NES can."""
        if not self._may_have_margins or np.ptp(grey[:, : SIZE - bool(contrast)]) > 2 * contrast:
            return False
        cut = np.abs(grey[:, SIZE].astype(int) - grey[0, 0]) > 2 * contrast
        return bool(self._has_margins or cut.sum() > SIZE)

    def _read(self, picture: RGB, shown: Mask | None) -> _Picture:
        words, grey = picture_words(picture), cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        colours, clean = colours_shown(words)
        contrast = 0 if clean else NOISY_CONTRAST
        visible = padded(np.ones(self.shape, bool) if shown is None else shown)
        if margin := self._has_margin(grey, contrast):
            visible[:, : PAD + SIZE] = False
        signatures = window_signatures(grey, contrast)
        fixed = self.grid and [Band(0, self.shape[0], self.grid[0] % SIZE, self.grid[1] % SIZE)]
        rows, words = cell_rows(fixed or self._grids.bands(signatures)), padded(words)
        cells = cut_cells(words, visible, rows)
        seen = sight(cells, signatures, self.tiles, clean)
        known = np.count_nonzero(self.tiles.shape_edges[seen.shapes] >= RICH_EDGES)
        places = cells.places[cells.whole]
        marks = signatures[places[:, 1], places[:, 0]]
        detailed = np.count_nonzero(np.bitwise_count(marks ^ marks >> np.uint64(1)) >= RICH_EDGES)
        if self._growing:
            recognised = known > 0 or len(self.tiles.signatures) == 0
        else:
            recognised = known >= RECOGNISED_SHARE * detailed and (known > 0 or self.is_this_game)
        blank = len(colours) == 1 if clean else np.ptp(grey) < NOISY_CONTRAST / 2
        return _Picture(words, visible, colours, clean, margin, rows, cells, seen, bool(recognised), blank)

    def match(self, picture: RGB, shown: Mask | None = None) -> Scene:
        """`shown` marks the pixels that are the capture's, if not all are."""
        read = self._read(picture, shown)
        if self._recorded and read.recognised and read.blank:
            return corrected(
                self._backdrop(read, self.shape[1]),
                picture,
                np.zeros(self.shape, bool) if shown is None else ~shown,
            )
        lighting = light(read.seen, self.tiles, self._calibration_for(read), read.shown, read.clean)
        cells, tiles, parts, covered, left = self._find(read, lighting)
        placed, blobs_left, own_parts = self._settle(read, lighting, cells, tiles, covered, left)
        doubtful = self._doubtful(lighting, tiles)
        layers = [
            tiles.placements[placed],
            self._backdrop(read, SIZE * read.margin),
            own_parts,
            self._sprites(parts),
        ]
        if read.margin:
            for layer in (layers[0], layers[3]):
                layer["columns"] &= (UNCLIPPED << np.clip(SIZE - layer["x"], 0, SIZE)).astype(np.uint8)
        placements = np.concatenate(layers, dtype=PLACEMENT)
        unsure = np.zeros(len(placements) + 1, bool)
        unsure[: len(layers[0])], unsure[len(placements) - len(parts) : -1] = (
            doubtful[placed],
            parts["doubtful"][::-1],
        )
        unknown = blobs_left[INNER] if shown is None else blobs_left[INNER] | ~shown
        if unsure.any() or not read.recognised:
            in_ui = self._in_ui(placements)
            unsure[:-1] &= ~in_ui
            if not read.recognised and not self._growing:
                # A region would call anything ui, even a part of another game.
                unsure[:-1] |= in_ui & (placements["confidence"] == 0)
            unknown = unknown | unsure[paint(Scene(placements, self.shape))[1]]
        return corrected(placements, picture, unknown)

    def _find(self, read: _Picture, lighting: Lighting) -> tuple[Cells, Tiles, Parts, Mask, Mask]:
        """The tiles and sprites, the pixels that those sprites cover, and the pixels left unexplained."""
        finder = TileFinder(self.tiles, lighting, read.rows, read.clean)
        sprites = SpriteFinder(self.sprites, read.words, read.visible, lighting, read.shown, read.clean)

        def uncovered() -> Cells:
            return (
                cut_cells(read.words, read.visible & ~sprites.covered, read.rows)
                if len(sprites.parts)
                else read.cells
            )

        def misses(kinds: Numbers, arts: Numbers) -> Mask:
            painted = finder.paint(read.words.shape, kinds, finder.drawn(arts))
            return differing(read.words, painted, lighting.noise, read.clean) & read.visible

        def settled() -> tuple[Cells, Tiles, Mask]:
            cells = uncovered()
            tiles = finder.choose(cells, finder.costs(cells))
            used, numbers = np.unique(tiles.arts, return_inverse=True)
            return cells, tiles, misses(numbers.reshape(tiles.arts.shape), used)

        if not len(lighting.arts):
            if len(self.sprites.looks):
                sprites.search(Search(), read.visible, read.visible)
            cells = uncovered()
            return (
                cells,
                no_tiles(cells, read.rows),
                sprites.parts,
                sprites.covered,
                read.visible & ~sprites.covered,
            )

        # A tile under a sprite is a poor guess until the sprite is found, so the two are found in turns.
        searches = [kind for kind in SEARCHES if self.sprites.behind_flags or not kind.behind]
        searches, near = (
            searches[: len(searches) if read.recognised else 1] if len(self.sprites.looks) else [],
            None,
        )
        for _ in range(MOST_SEARCHES):
            if near is None or near.any():
                cells = uncovered()
                arts = finder.likeliest(finder.costs(cells))
                left = misses(cells.kinds, arts) & ~sprites.covered
            if not (searches and left.any()):
                break
            near = left & grown(near, NEARBY) if near is not None and near.any() else left
            in_front = (
                finder.paint(left.shape, cells.kinds, finder.numbers[arts]) > 0
                if searches[0].behind
                else None
            )
            near = sprites.search(searches[0], left, near, in_front) if near.any() else near
            if not near.any():
                searches.pop(0)
        cells, tiles, missed = settled()
        if (
            self._recorded
            and len(self.sprites.looks)
            and (odd := self._odd_cells(read, finder, cells, tiles)) is not None
        ):
            for kind in (Search(), Search(plain=True)):
                if sprites.search(kind, odd & ~sprites.covered, odd).any():
                    cells, tiles, missed = settled()
        sprites.drop_needless(missed)
        if sprites.drop_strays(missed):
            cells, tiles, missed = settled()
        left = missed & ~sprites.covered
        if not read.clean:
            self._second_opinions(cells, tiles, finder, left)
        return cells, tiles, sprites.parts, sprites.covered, left

    def _odd_cells(self, read: _Picture, finder: TileFinder, cells: Cells, tiles: Tiles) -> Mask | None:
        """The ink of a few tiles in blocks that the pack lacks. Sprites with a tile's art can look like that."""
        odd = ~tiles.in_known_block & tiles.fits & cells.whole[tiles.kinds]
        odd &= self.tiles.art_edges[finder.lighting.arts[tiles.arts]] > 0
        if not 0 < odd.sum() <= MOST_ODD_CELLS:
            return None
        ink = np.vstack([np.zeros(AREA, np.uint8), finder.numbers[tiles.arts[odd]]])
        return finder.paint(read.words.shape, np.cumsum(odd).reshape(odd.shape) * odd, ink) > 0

    def _second_opinions(self, cells: Cells, tiles: Tiles, finder: TileFinder, left: Mask) -> None:
        """A cell that is further from its art than the noise explains is kept if the five detectors agree."""
        for row, column in np.argwhere(~tiles.fits & cells.whole[tiles.kinds])[:MOST_SECOND_OPINIONS]:
            pair = np.stack(
                [cells.words[tiles.kinds[row, column]], finder.drawn(tiles.arts[row, column, None])[0]]
            )
            if all_agree(*np.ascontiguousarray(pair.view(np.uint8).reshape(2, SIZE, SIZE, 4)[..., :3])):
                tiles.fits[row, column] = True
                x, y = (int(tiles.placements[row, column][axis]) + PAD for axis in "xy")
                left[y : y + SIZE, x : x + SIZE] = False

    def _settle(
        self, read: _Picture, lighting: Lighting, cells: Cells, tiles: Tiles, covered: Mask, left: Mask
    ) -> tuple[Mask, Mask, Placements]:
        """Gives own art to what is left. Returns the cells with a tile, the unknown pixels, and own sprites."""
        placements, kinds = tiles.placements, tiles.kinds
        in_frame = (placements["rows"] > 0) & (placements["x"] > SIZE * (read.margin - 1))
        in_frame &= placements["x"] < self.shape[1]
        placed, parts = in_frame & bool(len(lighting.arts)), np.zeros(0, PLACEMENT)
        if left.any():
            foreign = self._foreign(read, lighting, cells, tiles) | grown(covered)
            boxes, blobs = sprite_blobs(left, foreign & read.recognised, read.clean)
            parts = own_sprites(read.words, boxes, blobs, self._taken[Kind.SPRITE], read.clean)
            strays = cut_cells(read.words, left & (blobs == 0), read.rows)
            placed &= np.bitwise_count(strays.visible)[strays.kinds] <= (0 if read.clean else 3)
            left = left & (blobs > 0)
            left[INNER] &= paint(Scene(parts, self.shape))[1] < 0
        if not read.recognised and len(lighting.arts):
            placed &= (
                tiles.fits
                & cells.whole[kinds]
                & (self.tiles.art_edges[lighting.arts[tiles.arts]] >= RICH_EDGES)
            )
        own = in_frame & ~placed & cells.whole[kinds]
        if own.any():
            distinct, numbers = np.unique(kinds[own], return_inverse=True)
            made, possible = own_tiles(cells.words[distinct], self._taken[Kind.TILE], read.clean)
            made = made[numbers]
            for name in ("x", "y", "corner"):
                made[name] = placements[name][own]
            placements[own], own[own.copy()] = made, possible[numbers]
        quads = block_cells(placements["corner"])
        unnamed = (placed | own) & (
            (placements["block"] == 0) | own.ravel()[quads].any(axis=2) & self._growing
        )
        whole = (placed & (cells.visible[kinds] > 0) | own).ravel()
        name_blocks(
            placements.ravel(),
            np.flatnonzero(unnamed),
            quads[unnamed],
            whole,
            (own | (not self._recorded)).ravel(),
        )
        tiles.certainty[own] = 1
        return placed | own, left, parts

    def _foreign(self, read: _Picture, lighting: Lighting, cells: Cells, tiles: Tiles) -> Mask:
        """The cells whose colours are of no one palette that the picture's tiles use."""
        if not read.clean or not tiles.fits.any():
            return np.full(read.words.shape, bool(tiles.fits.any()))
        palettes = (
            np.unique(tiles.placements["colours"][tiles.fits].view("V16")).view(np.uint32).reshape(-1, 4)
        )
        doubted = np.unique(tiles.kinds[~tiles.fits])
        hidden = ~masks_of(cells.visible[doubted])
        among = (cells.words[doubted][:, None, None] == palettes[..., None]).any(axis=2) | hidden[:, None]
        foreign = np.zeros((len(cells.visible), AREA), np.uint32)
        foreign[doubted] = ~among.all(axis=2).any(axis=1)[:, None]
        canvas = np.zeros(read.words.shape, np.uint32)
        paint_cells(canvas, read.rows, tiles.kinds, foreign)
        return canvas > 0

    def _doubtful(self, lighting: Lighting, tiles: Tiles) -> Mask:
        """Cells whose label could as well be another. New colours hide the palette slot, which may decide it."""
        doubtful: Mask = tiles.certainty < LEAST_CERTAINTY
        if lighting.tinted.any():
            recoloured = lighting.tinted & self._palette_matters[lighting.arts]
            doubtful |= recoloured[tiles.arts] & (tiles.placements["confidence"] > 0)
        return doubtful

    def _in_ui(self, placements: Placements) -> Mask:
        regions = self.labeller.regions
        numbers = regions.of(placements, self.shape)
        ui = np.array(
            [(region.ui, region.ui and region.sprites) for region in regions.regions] + [(False, False)]
        )
        return ui[numbers, (placements["layer"] == Layer.SPRITE).astype(int)] & (numbers != NO_REGION)

    def _backdrop(self, read: _Picture, width: int) -> Placements:
        """Flat cells over this much of the picture, from the left."""
        y, x = np.mgrid[: self.shape[0] : SIZE, :width:SIZE].reshape(2, -1)
        cells = np.zeros(len(x), PLACEMENT)
        cells["x"], cells["y"], cells["layer"], cells["confidence"] = x, y, Layer.BACKDROP, CERTAIN
        cells["rows"] = cells["columns"] = UNCLIPPED
        cells["colours"] = read.words[PAD + SIZE, PAD + 2]
        name_patterns(cells)
        return cells

    def _sprites(self, parts: Parts) -> Placements:
        """From back to front, in the colours that they were seen in."""
        placements = self.sprites.looks[parts["look"]]
        classes = self.sprites.class_of_number[parts["look"]]
        placements["colours"] = np.take_along_axis(to_words(parts["colours"]), classes, 1) * (classes > 0)
        placements["x"], placements["y"] = parts["x"] - PAD, parts["y"] - PAD
        placements["rows"] = placements["columns"] = UNCLIPPED
        placements["flags"] |= (parts["behind"] * self.sprites.behind_flags).astype(np.uint8)
        placements["slot"] = np.minimum(np.arange(len(parts)), 255)
        evidence = parts["explained"] + parts["edges"] + 30 * parts["support"]
        placements["confidence"] = (
            np.clip(CERTAIN * evidence / (evidence + 4), 1, CERTAIN) // (1 + parts["doubtful"]) + 1
        )
        return placements[::-1]
