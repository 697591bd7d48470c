"""Notes the state that drew each stretch of a line."""

import numpy as np

from affordmap.instrument.intrinsics import inlined, peek8, peek32, peek64, peek_address
from affordmap.instrument.nes.ppu import (
    BACKGROUND_AT_LEFT,
    BACKGROUND_TABLE,
    COARSE_X,
    COARSE_Y,
    COARSE_Y_SHIFT,
    FETCH_LOG_SIZE,
    FINE_Y,
    FINE_Y_SHIFT,
    NAMETABLE_X,
    NAMETABLE_Y,
    PAGE_SHIFT,
    RENDERING,
    SLOTS,
    TABLE_SHIFT,
    TALL_SPRITES,
)
from affordmap.instrument.patterns import SEED, mix

VERTICAL = FINE_Y | NAMETABLE_Y | COARSE_Y
ONE_LINE, ONE_ROW = 1 << FINE_Y_SHIFT, 1 << COARSE_Y_SHIFT
ROWS = 30
LAST_ROW = (ROWS - 1) * ONE_ROW
SPLIT_ON = 0x80


@inlined
def _line_below(vertical: int) -> int:
    if vertical & FINE_Y != FINE_Y:
        return vertical + ONE_LINE
    if vertical & COARSE_Y == LAST_ROW:
        return vertical & NAMETABLE_Y ^ NAMETABLE_Y
    return vertical & NAMETABLE_Y | vertical + ONE_ROW & COARSE_Y


@inlined
def _line_above(vertical: int) -> int:
    if vertical & FINE_Y:
        return vertical - ONE_LINE
    if vertical & COARSE_Y:
        return vertical - ONE_ROW | FINE_Y
    return vertical ^ NAMETABLE_Y | LAST_ROW | FINE_Y


@inlined
def _column(scroll: int) -> int:
    return scroll & COARSE_X | (32 if scroll & NAMETABLE_X else 0)


@inlined
def sprite_pages_address(ppu: np.void) -> int:
    at = ppu["at"]
    return int(at["mmc5_sprite_pages"] if peek32(at["mmc5"]) else at["pages"])


@inlined
def _read_graphics(ppu: np.void, stretch: np.void) -> np.uint64:
    """Reads where the tiles come from, and returns a hash of that."""
    at = ppu["at"]
    control, pages = peek8(at["registers"]), at["pages"]
    stretch["table"] = 1 << TABLE_SHIFT if control & BACKGROUND_TABLE else 0
    stretch["mmc5_attributes"] = stretch["mmc5_split"] = 0
    signature = mix(SEED, stretch["table"])
    if peek32(at["mmc5"]):
        has_own_pages = control & TALL_SPRITES or peek8(at["mmc5_last_set"])
        pages = at["mmc5_background_pages"] if has_own_pages else at["mmc5_sprite_pages"]
        ram_mode, split = peek8(at["mmc5_ram_mode"]), peek8(at["mmc5_split"])
        stretch["mmc5_attributes"] = ram_mode == 1
        if split & SPLIT_ON and ram_mode <= 1:
            stretch["mmc5_split"], stretch["mmc5_split_bank"] = split, peek8(at["mmc5_split_bank"])
            stretch["mmc5_split_row"] = ((ppu["line"] >> 3) + peek8(at["mmc5_split_scroll"])) % 32 % ROWS
            signature = mix(mix(signature, stretch["mmc5_split_row"]), stretch["mmc5_split_bank"])
        signature = mix(signature, stretch["mmc5_split"] << 1 | stretch["mmc5_attributes"])
    for index in range(4):
        stretch["pages"][index] = peek_address(pages + 8 * ((stretch["table"] >> PAGE_SHIFT) + index))
        stretch["nametables"][index] = peek_address(at["nametables"] + 8 * index)
        signature = mix(signature, stretch["pages"][index] ^ stretch["nametables"][index] << 16)
    return signature


@inlined
def _add_stretch(ppu: np.void, end: int, mask: int, column: int, vertical: int) -> None:
    """Adds the slots up to `end`: to the last stretch if nothing has changed since."""
    at, count = ppu["at"], ppu["stretch_count"]
    stretch = ppu["stretches"][count]
    stretch["first"], stretch["end"] = ppu["slots_done"], end
    stretch["mask"] = mask & (RENDERING | BACKGROUND_AT_LEFT)
    stretch["column"], stretch["vertical"], stretch["fine_x"] = column, vertical, peek8(at["fine_x"])
    stretch["palette"][0], stretch["palette"][1] = peek64(at["palette"]), peek64(at["palette"] + 8)
    signature = _read_graphics(ppu, stretch) if mask & RENDERING else SEED
    signature = mix(mix(signature, stretch["palette"][0]), stretch["palette"][1])
    scroll = vertical & ~FINE_Y | column << 16 | stretch["fine_x"] << 24
    stretch["signature"] = mix(signature, scroll << 8 | stretch["mask"])
    ppu["slots_done"] = end
    last = ppu["stretches"][max(count - 1, 0)]
    if count and last["signature"] == stretch["signature"] and last["vertical"] == vertical:
        last["end"] = end
    else:
        ppu["stretch_count"] = count + 1


@inlined
def _drawn_vertical(ppu: np.void, vertical: int, stepped: bool) -> int:
    """The vertical scroll that drew a stretch, from its value after that."""
    if not stepped:
        return vertical
    expected = ppu["scroll"] & VERTICAL
    return int(expected if _line_below(expected) == vertical else _line_above(vertical))


@inlined
def note_stretch(ppu: np.void, end: int) -> None:
    """Called when the slots up to `end` have just been drawn."""
    if end <= ppu["slots_done"]:
        return
    at = ppu["at"]
    mask, scroll = peek8(at["registers"] + 1), peek32(at["scroll"])
    if mask & RENDERING:
        first = peek32(at["first_slot"])
        if first > ppu["slots_done"]:  # The core does not report a stretch that ends after slot 0.
            _add_stretch(ppu, first, ppu["mask"], _column(ppu["scroll"]), ppu["scroll"] & VERTICAL)
        stepped = end >= SLOTS - 1 and not peek32(at["step_due"])
        ppu["scroll"] = _drawn_vertical(ppu, scroll & VERTICAL, stepped)
        _add_stretch(ppu, end, mask, (_column(scroll) - end) % 64, ppu["scroll"])
        if ppu["mapper_hook"]:
            for slot in range(first, end):
                ppu["slot_patterns"][slot] = ppu["fetches"][
                    (ppu["fetch_count"] - end + slot) % FETCH_LOG_SIZE
                ]
    else:
        _add_stretch(ppu, end, mask, 0, ppu["line"] % 8 << FINE_Y_SHIFT)
    ppu["fetch_count"] = 0
    if end == SLOTS:
        ppu["mask"], ppu["control"] = mask, peek8(at["registers"])
        pages = sprite_pages_address(ppu)
        for page in range(8):
            ppu["sprite_pages"][page] = peek_address(pages + 8 * page)
