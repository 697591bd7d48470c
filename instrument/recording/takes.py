"""A take is an episode that is yet to be made: a replay to play, or a capture to match."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from affordmap.instrument.files import PARTIAL_PREFIX

if TYPE_CHECKING:
    from affordmap.instrument.recording.writer import EpisodeWriter


@dataclass(frozen=True)
class Take:
    key: str
    """From `take_key`."""
    source: Path
    """An absolute path. A recording holds one episode for each source and `files`."""
    ticks: int
    """Its length, for the progress bar."""
    perform: "Callable[[EpisodeWriter], None]"
    """Adds the frames. It is pickled, and runs in a worker."""
    files: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def take_key(*causes: object) -> str:
    """A hash of all that an episode's frames follow from: bytes, and values with a steady `repr`."""
    digest = hashlib.sha256()
    for cause in causes:
        digest.update(hashlib.sha256(cause if isinstance(cause, bytes) else repr(cause).encode()).digest())
    return digest.hexdigest()[:16]


def progress_file(folder: Path, take: Take) -> Path:
    """Where a worker, on whichever machine, says how far it is."""
    return folder / f"{PARTIAL_PREFIX}{take.key}"
