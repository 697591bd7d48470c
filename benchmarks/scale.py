"""A million frames against a hundred thousand: the time, and the memory of the largest process."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import Cost, Row, benchmark_roms, print_rows, random_replay_file, run_python

SHORT, LONG = 100_000, 1_000_000
RECORD = "import affordmap, sys; affordmap.record(*sys.argv[1:])"
READ_AT_RANDOM = """
import affordmap, numpy, sys
frames = affordmap.open(sys.argv[1])
for frame in frames.select(numpy.random.default_rng(0).integers(len(frames), size=10_000)):
    frame.mask
"""


def _costs(frames: int, folder: Path) -> dict[str, Cost]:
    rom, start = [game for game in benchmark_roms() if game[0].path.suffix == ".nes"][-1]
    replay, run = random_replay_file(rom, start, frames, folder), folder / str(frames)
    return {
        "record": run_python("-c", RECORD, rom.path, replay, run),
        "10,000 random reads": run_python("-c", READ_AT_RANDOM, run),
    }


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        short, long = (_costs(frames, Path(folder)) for frames in (SHORT, LONG))
    for name in short:
        what, baseline = f"{name}, {LONG:,} frames", f"{SHORT:,} frames"
        yield Row(what, long[name].cpu_seconds, "CPU s", baseline, short[name].cpu_seconds)
        yield Row(what, long[name].megabytes, "MB", baseline, short[name].megabytes)


if __name__ == "__main__":
    print_rows(measure())
