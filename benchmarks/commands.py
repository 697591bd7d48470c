"""Whole commands as a user runs them, start-up included, on a small and a large recording."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import affordmap
from benchmarks.common import Row, benchmark_roms, print_rows, random_replay_file, run_python

LENGTHS = 600, 30_000
EXPORTS = {"png": 10, "vgac": 100, "coco": 10, "yolo": 10, "vglc": 1, "video": 10}
"""For each format, one frame in how many."""
FIRST_FRAME = "import affordmap, sys; frame = affordmap.open(sys.argv[1])[0]; frame.image, frame.mask"


def _best(*arguments: object) -> float:
    return min(run_python(*arguments).seconds for _ in range(3))


def _start_up(run: Path) -> Iterator[Row]:
    yield Row("--help", _best("-m", "affordmap", "--help"), "s", "bare Python", _best("-c", ""))
    libraries = _best("-c", "import numba, pyarrow.parquet, pydantic; numba.njit(lambda: 0)()")
    yield Row("first frame", _best("-c", FIRST_FRAME, run), "s", "starting the libraries", libraries)


def measure() -> Iterator[Row]:
    # The last NES game is one that nothing was tuned on, when AFFORDMAP_ROMS is set.
    rom, start = [game for game in benchmark_roms() if game[0].path.suffix == ".nes"][-1]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        affordmap.record(rom.path, random_replay_file(rom, start, LENGTHS[0], folder), folder / "warm")
        yield from _start_up(folder / "warm")
        for length in LENGTHS:
            run, out, replay = (
                folder / str(length),
                folder / "out",
                random_replay_file(rom, start, length, folder),
            )
            commands = {"record": ("record", rom.path, replay, "-o", run), "info": ("info", run)}
            for format, every in EXPORTS.items():
                options = "--format", format, "--every", every, "--unknown", "class", "-o", out
                commands[f"export {format}, 1 in {every}"] = ("export", run, *options)
            for title, arguments in commands.items():
                seconds = run_python("-m", "affordmap", *arguments).seconds
                shutil.rmtree(out, ignore_errors=True)
                yield Row(f"{title}, {length:,} frames", seconds, "s", "playing them", length / 60)


if __name__ == "__main__":
    print_rows(measure())
