"""What every replay format is read into."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from affordmap.instrument.console import Console


class Command(IntEnum):
    """What happens to the console just before a row's frame."""

    NONE = 0
    RESET = 1
    POWER = 2


@dataclass(frozen=True, eq=False)
class Replay:
    """One row a frame. Row 0 runs on the first frame after power-on, or after `start_state` is loaded."""

    source: Path
    console: Console
    buttons: NDArray[np.uint16]
    """A `Buttons` value for each row."""
    commands: NDArray[np.uint8]
    """A `Command` for each row."""
    start_state: bytes | None = field(default=None, repr=False)
    """A save state of the emulator that the console's tap runs."""
    checkpoints: Mapping[int, int] = field(default_factory=dict, repr=False)
    """For some rows, the `picture_fingerprint` that the screen should have after that row."""
    notes: tuple[str, ...] = ()
    """What the user should be told, such as that the movie comes from another emulator."""

    def __len__(self) -> int:
        return len(self.buttons)
