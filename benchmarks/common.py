"""What the benchmarks share. Each module has a `measure()` that yields Rows, and can be run by itself."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from affordmap.games.game import SHIPPED
from affordmap.instrument.console import Buttons
from affordmap.instrument.replays import Replay, parse_inputs, replay_suffix, write_replay
from affordmap.instrument.rom import Rom, load_rom

DEMO_ROMS = (SHIPPED / "demo-nes" / "demo.nes", SHIPPED / "demo-gbc" / "demo.gbc")

# Homebrew that the code was not tuned on, with the inputs that reach play.
OTHER_ROMS = {
    "twindragons.nes": "w300 START w120 START w360",
    "bladebuster.nes": "w300 START w300",
    "ababol.nes": "w300 START w120",
    "tobu.gb": "w900 START w200 START w200 START w200",
    "carazu.gb": "w300 A w120",
    "slime.gbc": "w420 START w120 A w120 START w120",
}
HOLD_FRAMES = 12
# A process inherits its parent's peak memory, so a small one starts the command.
TIMER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_maxrss, used.ru_utime + used.ru_stime)
"""


class Row(NamedTuple):
    what: str
    value: float
    unit: str
    baseline: str = ""
    baseline_value: float | None = None
    """In the same unit, and measured in the same run."""


def outside_folder(variable: str) -> Path | None:
    """AFFORDMAP_ROMS or AFFORDMAP_VGAC. Rows that need one are left out without it."""
    return Path(os.environ[variable]) if variable in os.environ else None


def benchmark_roms() -> list[tuple[Rom, str]]:
    """The demo games, and with AFFORDMAP_ROMS six more, each with its start inputs."""
    folder = outside_folder("AFFORDMAP_ROMS")
    paths = {path: "w200 START" for path in DEMO_ROMS if path.exists()}
    paths |= {folder / name: start for name, start in OTHER_ROMS.items()} if folder else {}
    return [(load_rom(path), start) for path, start in paths.items()]


def random_replay(rom: Rom, start: str, frames: int, seed: int = 0) -> Replay:
    """The start inputs, and then random play that never pauses."""
    held = np.random.default_rng(seed).integers(256, size=frames, dtype=np.uint16)
    play = np.repeat(held & ~np.uint16(Buttons.START | Buttons.SELECT), HOLD_FRAMES)
    buttons = np.concatenate([parse_inputs(start), play])[:frames]
    return Replay(Path(f"random-{seed}"), rom.console, buttons, np.zeros(frames, np.uint8))


def random_replay_file(rom: Rom, start: str, frames: int, folder: Path, seed: int = 0) -> Path:
    path = folder / f"{frames}-{seed}{replay_suffix(rom.console)}"
    write_replay(path, random_replay(rom, start, frames, seed), rom)
    return path


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the largest process, workers included."""
    cpu_seconds: float


def run_python(*arguments: object) -> Cost:
    """The wall time and memory of a new Python process."""
    output = subprocess.check_output([sys.executable, "-c", TIMER, sys.executable, *map(str, arguments)])
    seconds, peak, cpu = map(float, output.split())
    return Cost(seconds, peak / (1 << 20 if sys.platform == "darwin" else 1 << 10), cpu)


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least processor time of some runs, which leaves out compiling and suffers least from other load."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.{4 if value >= 99 else 3}g}"


def print_rows(rows: Iterable[Row]) -> None:
    for row in rows:
        line = f"{row.what:<58} {_figure(row.value):>10} {row.unit:<12}"
        if row.baseline_value:
            line += f" {_figure(row.value / row.baseline_value):>6}× {row.baseline} ({_figure(row.baseline_value)})"
        print(line.rstrip(), flush=True)
