"""What the benchmarks share. Each module has a `measure()` that yields Rows, and can be run by itself."""

import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from affordmap.games.game import SHIPPED

DEMO_ROMS = (SHIPPED / "demo-nes" / "demo.nes", SHIPPED / "demo-gbc" / "demo.gbc")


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


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least processor time of some runs, which leaves out compiling and suffers least from other load."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_rows(rows: Iterable[Row]) -> None:
    for row in rows:
        line = f"{row.what:<58} {_figure(row.value):>10} {row.unit:<12}"
        if row.baseline_value:
            line += f" {_figure(row.value / row.baseline_value):>6}× {row.baseline} ({_figure(row.baseline_value)})"
        print(line.rstrip(), flush=True)
