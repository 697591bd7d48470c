"""Exact per-pixel affordance masks for NES and Game Boy games."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from affordmap.environment import RetroAffordances as RetroAffordances
    from affordmap.environment import make_env as make_env
    from affordmap.instrument.console import Buttons as Buttons
    from affordmap.instrument.errors import AffordmapError as AffordmapError
    from affordmap.labeler.export import export as export
    from affordmap.labeler.frame import Frame as Frame
    from affordmap.labeler.frames import Frames as Frames
    from affordmap.labeler.frames import open_frames as open  # noqa: F401
    from affordmap.labeler.schema import AFFORDANCES as AFFORDANCES
    from affordmap.labeler.schema import UNKNOWN as UNKNOWN
    from affordmap.labeler.schema import Affordance as Affordance
    from affordmap.recorder import record as record

# Each is imported on first use, so that the command line starts at once.
_PUBLIC = {
    "AFFORDANCES": "labeler.schema:AFFORDANCES",
    "Affordance": "labeler.schema:Affordance",
    "AffordmapError": "instrument.errors:AffordmapError",
    "Buttons": "instrument.console:Buttons",
    "Frame": "labeler.frame:Frame",
    "Frames": "labeler.frames:Frames",
    "RetroAffordances": "environment:RetroAffordances",
    "UNKNOWN": "labeler.schema:UNKNOWN",
    "export": "labeler.export:export",
    "make_env": "environment:make_env",
    "open": "labeler.frames:open_frames",
    "record": "recorder:record",
}


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'affordmap' has no attribute {name!r}")
    module, attribute = _PUBLIC[name].split(":")
    return getattr(import_module(f"affordmap.{module}"), attribute)


def __dir__() -> list[str]:
    return sorted(_PUBLIC)
