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
    from affordmap.labeler.matching.packing import make_pack as make_pack
    from affordmap.labeler.matching.recorder import match as match
    from affordmap.labeler.matching.vgac_import import import_vgac as import_vgac
    from affordmap.labeler.schema import AFFORDANCES as AFFORDANCES
    from affordmap.labeler.schema import UNKNOWN as UNKNOWN
    from affordmap.labeler.schema import Affordance as Affordance
    from affordmap.labeler.validation.validate import validate as validate
    from affordmap.model.boxes import find_boxes as find_boxes
    from affordmap.model.dataset import AffordanceDataset as AffordanceDataset
    from affordmap.model.prediction import predict as predict
    from affordmap.model.predictor import load_predictor as load_predictor
    from affordmap.model.training import train as train
    from affordmap.recorder import record as record
    from affordmap.searcher import search as search
    from affordmap.suggester import suggest as suggest

# Each is imported on first use, so that the command line starts at once.
_PUBLIC = {
    "AFFORDANCES": "labeler.schema:AFFORDANCES",
    "Affordance": "labeler.schema:Affordance",
    "AffordanceDataset": "model.dataset:AffordanceDataset",
    "AffordmapError": "instrument.errors:AffordmapError",
    "Buttons": "instrument.console:Buttons",
    "Frame": "labeler.frame:Frame",
    "Frames": "labeler.frames:Frames",
    "RetroAffordances": "environment:RetroAffordances",
    "UNKNOWN": "labeler.schema:UNKNOWN",
    "export": "labeler.export:export",
    "find_boxes": "model.boxes:find_boxes",
    "import_vgac": "labeler.matching.vgac_import:import_vgac",
    "load_predictor": "model.predictor:load_predictor",
    "make_env": "environment:make_env",
    "make_pack": "labeler.matching.packing:make_pack",
    "match": "labeler.matching.recorder:match",
    "open": "labeler.frames:open_frames",
    "predict": "model.prediction:predict",
    "record": "recorder:record",
    "search": "searcher:search",
    "suggest": "suggester:suggest",
    "train": "model.training:train",
    "validate": "labeler.validation.validate:validate",
}


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'affordmap' has no attribute {name!r}")
    module, attribute = _PUBLIC[name].split(":")
    return getattr(import_module(f"affordmap.{module}"), attribute)


def __dir__() -> list[str]:
    return sorted(_PUBLIC)
