import numpy as np
from hypothesis import given

from affordmap.instrument.painter import paint
from affordmap.instrument.patterns import block_id, pattern_pixels, set_pattern_pixels
from affordmap.instrument.proof import corrected, reproduces
from affordmap.instrument.scene import BEHIND, BLOCKS_SPRITES, FLIP_X, FLIP_Y, NO_OWNER, PLACEMENT, Layer
from tests.instrument.strategies import SHAPE, scenes, seeds


def _pixels_drawn(placement, art):
    for row, column in np.ndindex(8, 8):
        at = placement["y"] + row, placement["x"] + column
        if placement["rows"] >> row & placement["columns"] >> column & 1 and all(
            0 <= a < s for a, s in zip(at, SHAPE, strict=True)
        ):
            flags = placement["flags"]
            yield at, art[7 - row if flags & FLIP_Y else row, 7 - column if flags & FLIP_X else column]


def paint_slowly(placements):
    shown, tiles = {}, {}
    art = pattern_pixels(placements)
    for index in np.argsort(placements["layer"] == Layer.SPRITE, kind="stable"):
        placement = placements[index]
        for at, number in _pixels_drawn(placement, art[index]):
            if placement["layer"] != Layer.SPRITE:
                shown[at] = tiles[at] = index, number
            elif number:
                tile, tile_number = tiles.get(at, (index, 0))
                if not (tile_number and (placement["flags"] | placements[tile]["flags"]) & BEHIND):
                    shown[at] = index, number
                elif placement["flags"] & BLOCKS_SPRITES:
                    shown[at] = tiles[at]
    colours, owner = np.zeros(SHAPE, "<u4"), np.full(SHAPE, NO_OWNER)
    for at, (index, number) in shown.items():
        colours[at], owner[at] = placements[index]["colours"][number], index
    return colours[..., None].view(np.uint8)[..., :3], owner


@given(scenes)
def test_the_painter_agrees_with_a_pixel_by_pixel_one(scene):
    for fast, slow in zip(paint(scene), paint_slowly(scene.placements), strict=True):
        np.testing.assert_array_equal(fast, slow)


@given(scenes, seeds)
def test_a_corrected_scene_paints_the_true_picture_and_disowns_what_differed(scene, rng):
    painted, owner = paint(scene)
    wrong = rng.random(SHAPE) < 0.1
    truth = painted.copy()
    truth[wrong, rng.integers(3)] ^= 1
    image, corrected_owner = paint(corrected(scene.placements, truth))
    np.testing.assert_array_equal(image, truth)
    np.testing.assert_array_equal(corrected_owner, np.where(wrong, NO_OWNER, owner))


def test_the_proof_fails_for_one_wrong_pixel_and_for_one_unowned_pixel():
    tile = np.zeros(1, PLACEMENT)
    tile["rows"] = tile["columns"] = 0xFF
    screen = np.zeros((8, 8), np.uint32)
    assert reproduces(tile, screen)
    assert not reproduces(tile, np.zeros((8, 9), np.uint32))
    screen[7, 7] = 1 << 23
    assert not reproduces(tile, screen)


@given(scenes)
def test_pixels_and_planes_convert_both_ways(scene):
    copy = np.zeros_like(scene.placements)
    set_pattern_pixels(copy, pattern_pixels(scene.placements))
    np.testing.assert_array_equal(
        copy[["low", "high", "pattern"]], scene.placements[["low", "high", "pattern"]]
    )


def test_hashes_never_change_since_dictionaries_store_them():
    placements = np.zeros(4, PLACEMENT)
    set_pattern_pixels(placements, (np.arange(256).reshape(4, 8, 8) ** 2 // 7 % 4).astype(np.uint8))
    assert hex(placements["pattern"][0]) == "0xbf3dff1051ef9f05"
    assert (
        hex(block_id(placements["pattern"], np.array([0, FLIP_X, 0, FLIP_Y], np.uint8)))
        == "0x94bdb768459a42d4"
    )
