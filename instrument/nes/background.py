"""Turns a finished line's stretches into tile placements."""

import numpy as np

from affordmap.instrument.intrinsics import inlined, kernel, peek8, peek32, peek64, peek_address
from affordmap.instrument.nes.ppu import (
    BACKDROP_LANE,
    BACKGROUND_AT_LEFT,
    CELLS,
    COARSE_X,
    COARSE_Y,
    COARSE_Y_SHIFT,
    FINE_Y_SHIFT,
    NAMETABLE_Y,
    PAGE_SHIFT,
    PATTERN_BYTES,
    PIPELINE_DEPTH,
    PLANE_BYTES,
    RENDERING,
    SHOW_BACKGROUND,
    SLOTS,
    TABLE_SHIFT,
    TILE_LANE,
    colour_code,
)
from affordmap.instrument.painter import span
from affordmap.instrument.patterns import SEED, SIZE, mix
from affordmap.instrument.scene import Layer
from affordmap.instrument.sketch import add_art_to_block, draw_backdrop, extend, set_look, sign, start

ATTRIBUTE_TABLE = 0x3C0
SPLIT_ON_RIGHT, SPLIT_COLUMN, MMC5_BANK = 0x40, 0x1F, 0x3F
BACKGROUND = Layer.BACKGROUND.value


@inlined
def _in_split(stretch: np.void, slot: int) -> bool:
    split = stretch["mmc5_split"]
    if not split or stretch["mmc5_attributes"]:
        return bool(split)
    return bool((slot >= split & SPLIT_COLUMN) == bool(split & SPLIT_ON_RIGHT))


@inlined
def _nametable_cell(ppu: np.void, stretch: np.void, slot: int) -> tuple[int, int, int]:
    """The nametable, column and row that a slot fetches."""
    if _in_split(stretch, slot):
        return peek_address(ppu["at"]["mmc5_ram"]), slot & COARSE_X, stretch["mmc5_split_row"]
    column, vertical = (stretch["column"] + slot) % 64, stretch["vertical"]
    nametable = stretch["nametables"][(2 if vertical & NAMETABLE_Y else 0) + (column >> 5)]
    return nametable, column & COARSE_X, (vertical & COARSE_Y) >> COARSE_Y_SHIFT


@inlined
def _pattern_address(ppu: np.void, stretch: np.void, slot: int, nametable: int, cell: int) -> int:
    at = ppu["at"]
    offset = peek8(nametable + cell) * PATTERN_BYTES
    if _in_split(stretch, slot):
        bank = stretch["mmc5_split_bank"] & MMC5_BANK & peek32(at["mmc5_rom_mask"])
    elif stretch["mmc5_attributes"]:
        bank = peek8(peek_address(at["mmc5_ram"]) + cell) & MMC5_BANK & peek32(at["mmc5_rom_mask"])
        bank += (peek8(at["mmc5_high_bank"]) & 3) << 6
    else:
        return int(stretch["pages"][offset >> PAGE_SHIFT] + stretch["table"] + offset)
    return int(peek_address(at["mmc5_rom"]) + (bank << TABLE_SHIFT) + offset)


@inlined
def _palette_slot(ppu: np.void, stretch: np.void, nametable: int, column: int, row: int) -> int:
    if stretch["mmc5_attributes"] and not stretch["mmc5_split"]:
        return int(peek8(peek_address(ppu["at"]["mmc5_ram"]) + row * CELLS + column) >> 6)
    attributes = peek8(nametable + ATTRIBUTE_TABLE + (row >> 2) * 8 + (column >> 2))
    return int(attributes >> (column & 2) + 2 * (row & 2) & 3)


@inlined
def _draw_tile(
    ppu: np.void,
    shown: np.void,
    fetched: np.void,
    slot: int,
    lane: int,
    x: int,
    columns: int,
    keep: int,
    emphasis: int,
) -> None:
    """The tile that stretch `fetched` read in `slot`, in the colours of stretch `shown`."""
    nametable, column, row = _nametable_cell(ppu, fetched, slot)
    pattern = _pattern_address(ppu, fetched, slot, nametable, row * CELLS + column)
    bank_switch = ppu["slot_patterns"][slot] - pattern if ppu["mapper_hook"] else 0
    low, high = peek64(pattern + bank_switch), peek64(pattern + bank_switch + PLANE_BYTES)
    palette = _palette_slot(ppu, fetched, nametable, column, row)
    fine_y = fetched["vertical"] >> FINE_Y_SHIFT
    y = ppu["line"] - fine_y
    colours = shown["palette"][palette >> 1] >> np.uint64(32 * (palette & 1)) & np.uint64(0xFFFFFFFF)
    signature = sign(x, y, columns, palette | (keep | emphasis) << 2 | row << 10 | column << 15)
    signature = mix(mix(mix(signature, low), high), colours)
    if extend(ppu["sketch"], lane, signature, fine_y):
        return
    tile = start(ppu["sketch"], lane, signature, fine_y, x, y, columns)
    set_look(tile, low, high, BACKGROUND, palette, 0)
    for number in range(4):
        tile["colours"][number] = colour_code(shown["palette"], 4 * palette + number, keep, emphasis)
    block = SEED
    for corner in range(4):
        cell = (row & ~1 | corner >> 1) * CELLS + (column & ~1 | corner & 1)
        part = _pattern_address(ppu, fetched, slot, nametable, cell) + bank_switch
        block = add_art_to_block(block, peek64(part), peek64(part + PLANE_BYTES), 0)
    tile["block"], tile["corner"] = block, 2 * (row & 1) + (column & 1)


@inlined
def _join_band(ppu: np.void, lane: int) -> None:
    if ppu["stretch_count"] == 1:
        ppu["band_placements"][ppu["band_size"]] = ppu["sketch"]["lane_placements"][lane]
        ppu["band_size"] += 1


@kernel
def _draw_stretch(ppu: np.void, index: int, keep: int, emphasis: int) -> None:
    stretch = ppu["stretches"][index]
    first, end = max(stretch["first"] - PIPELINE_DEPTH, 0), stretch["end"] - PIPELINE_DEPTH
    tiles_from = first if stretch["mask"] & BACKGROUND_AT_LEFT else max(first, 1)
    if not stretch["mask"] & SHOW_BACKGROUND:
        tiles_from = end
    fine_y = stretch["vertical"] >> FINE_Y_SHIFT
    backdrop = colour_code(stretch["palette"], 0, keep, emphasis)
    for cell in range(first, min(tiles_from, end)):
        draw_backdrop(
            ppu["sketch"], BACKDROP_LANE + cell, fine_y, cell * SIZE, ppu["line"] - fine_y, backdrop
        )
        _join_band(ppu, BACKDROP_LANE + cell)
    if tiles_from >= end:
        return
    # The screen's edges are left to the painter, so that scrolling does not change a clip.
    left, right = (tiles_from or -1) * SIZE, (end if end < CELLS else end + 1) * SIZE
    for slot in range(tiles_from, end + (stretch["fine_x"] > 0)):
        source = index
        while ppu["stretches"][source]["first"] > slot:
            source -= 1
        fetched, fetched_slot = ppu["stretches"][source], slot
        if not fetched["mask"] & RENDERING:  # The pipeline still holds the last tiles that it fetched.
            fetched = ppu["last_fetching"][0]
            fetched_slot = fetched["end"] - (stretch["first"] - slot)
            if fetched_slot < 0:
                continue
        x = slot * SIZE - stretch["fine_x"]
        lane = TILE_LANE + slot
        _draw_tile(ppu, stretch, fetched, fetched_slot, lane, x, span(x, left, right), keep, emphasis)
        _join_band(ppu, lane)


@inlined
def end_band(ppu: np.void) -> None:
    for member in range(ppu["band_size"]):
        ppu["sketch"]["placements"][ppu["band_placements"][member]]["rows"] |= ppu["band_rows"]
    ppu["band_signature"] = ppu["band_rows"] = ppu["band_size"] = 0


@inlined
def draw_background(ppu: np.void, keep: int, emphasis: int) -> None:
    count, first = ppu["stretch_count"], ppu["stretches"][0]
    fine_y = first["vertical"] >> FINE_Y_SHIFT
    signature = mix(first["signature"], (ppu["line"] - fine_y) << 8 | keep | emphasis)
    if ppu["mapper_hook"]:
        for slot in range(SLOTS - 1):
            signature = mix(signature, ppu["slot_patterns"][slot])
    continues_band = count == 1 and signature == ppu["band_signature"]
    if continues_band:
        ppu["band_rows"] |= 1 << fine_y
    else:
        end_band(ppu)
        if count == 1:
            ppu["band_signature"] = signature
    for index in range(count):
        if not continues_band:
            _draw_stretch(ppu, index, keep, emphasis)
        if ppu["stretches"][index]["mask"] & RENDERING:
            ppu["last_fetching"][0] = ppu["stretches"][index]
