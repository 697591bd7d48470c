import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import affordmap
from affordmap.environment import CHANNELS, OBJECT_COLUMNS, Observer
from affordmap.games.game import RamValue
from affordmap.instrument.proof import corrected
from affordmap.labeler.frame import Frame
from tests.conftest import DEMO_ROMS


def columns(rows, *names):
    return rows[..., [OBJECT_COLUMNS.index(name) for name in names]]


def assert_observed_as_recorded(frame, size):
    seen = Observer(frame.labeller, frame.scene.shape, "mask, Grid", size)(frame.scene)
    mask = np.dstack([frame.mask, ~frame.known])
    assert np.array_equal(seen["mask"], mask)
    rows, across = (range(0, side, size) for side in frame.scene.shape)
    grid = np.logical_or.reduceat(np.logical_or.reduceat(mask, rows, axis=0), across, axis=1)
    assert np.array_equal(seen["grid"], grid)


@pytest.mark.parametrize("size", [8, 16, 25])
def test_the_mask_is_the_frames_and_the_grid_pools_it(demo_run, size):
    for frame in affordmap.open(demo_run).spread(20):
        assert_observed_as_recorded(frame, size)


def test_one_unproved_pixel_makes_its_square_partly_unknown(demo_run):
    frame = affordmap.open(demo_run)[300]
    picture = frame.image.copy()
    picture[70, 40] ^= 0xFF
    spoilt = Frame(corrected(frame.placements, picture), frame.labeller, frame.source)
    assert_observed_as_recorded(spoilt, 16)
    grid = Observer(frame.labeller, frame.scene.shape)(spoilt.scene)
    assert np.argwhere(grid[..., CHANNELS.index("unknown")]).tolist() == [[4, 2]]


def test_object_rows_are_the_visible_objects_nearest_first(demo_run):
    frames = affordmap.open(demo_run)
    observer = Observer(frames.labeller, frames[0].scene.shape, "objects", max_objects=200)
    for frame in frames.spread(40):
        rows = observer(frame.scene)
        assert rows in observer.space
        visible = [thing for thing in observer.objects if thing.visible_share]
        assert not rows[len(visible) :].any()
        rows = rows[: len(visible)]
        labels = columns(rows, *CHANNELS) @ (1 << np.arange(len(CHANNELS)))
        found = zip(map(tuple, columns(rows, "x", "y").tolist()), labels.tolist(), strict=True)
        assert sorted(found) == sorted((thing.box.centre, thing.label) for thing in visible)
        assert (np.diff(np.hypot(*columns(rows, "dx", "dy").T)) >= 0).all()


def test_velocity_is_by_the_frame_whatever_the_skip():
    with affordmap.make_env(DEMO_ROMS["nes"], "objects", actions=["RIGHT"], max_objects=3) as env:
        env.reset()
        rows = [env.step(0)[0] for _ in range(4)][-1]
    assert columns(rows[0], "avatar", "dx", "dy", "vx", "vy").tolist() == [1, 0, 0, 2, 0]
    assert columns(rows, "present").all()


@given(st.integers(0, 999_999), st.sampled_from(["little", "big"]))
def test_ram_values_decode(number, order):
    step = 1 if order == "big" else -1
    stored = {
        "binary": number.to_bytes(3, "big"),
        "bcd": bytes.fromhex(f"{number:06}"),
        "digits": f"{number:06}".encode(),
    }
    for encoding, data in stored.items():
        assert (
            RamValue(address=0, size=len(data), order=order, encoding=encoding).number(data[::step]) == number
        )
