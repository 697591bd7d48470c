"""The workbench as JSON, for the page."""

from dataclasses import asdict
from typing import Any, Literal

import numpy as np

from affordmap.instrument.scene import FLIP_X, FLIP_Y, NO_OWNER, Layer
from affordmap.labeler.dictionary import Entry, Key
from affordmap.labeler.frame import Frame
from affordmap.labeler.labels_csv import block_name, pattern_name
from affordmap.labeler.overlay import COLOURS
from affordmap.labeler.questions.asking import MIXED, Question, variant_name
from affordmap.labeler.questions.guessing import Predict, best_guess
from affordmap.labeler.questions.tally import by_region
from affordmap.labeler.questions.workbench import Workbench
from affordmap.labeler.schema import AFFORDANCES, UNKNOWN
from affordmap.labeler.suggestions.evidence import Evidence

Json = dict[str, Any]
Listing = Literal["unknown", "suggested", "screens", "labelled"]
SCREENS = 30


def _label(label: int) -> int | str | None:
    return None if label == UNKNOWN else "mixed" if label == MIXED else int(label)


def listed_questions(bench: Workbench, listing: Listing, having: str) -> list[Question]:
    """`having` is an affordance, "none" or "", and applies to what is labelled."""
    if listing != "labelled":
        return [q for q in bench.questions() if listing == "unknown" or q.reason == "suggested"]
    labels, questions = bench.tally.labels, bench.labelled()
    if not having:
        return questions
    cases = labels & 1 << AFFORDANCES.index(having) != 0 if having in AFFORDANCES else labels == 0
    variants = set(bench.things.variant_of[bench.tally.piece[cases & ~bench.tally.by_region]].tolist())
    return [question for question in questions if variants.intersection(question.variants)]


def _items(bench: Workbench, listing: Listing, having: str, most: int) -> tuple[list[Json], int]:
    if listing == "screens":
        screens = bench.screens.offers(bench.tally, SCREENS)
        return [{"id": f"f{s.frame}", "kind": "screen", **asdict(s)} for s in screens], len(screens)
    questions = listed_questions(bench, listing, having)
    items = [
        {
            "id": f"v{question.variants[0]}",
            "kind": question.kind,
            "variants": question.variants,
            "share": question.share,
            "guess": _label(question.guess),
            "reason": question.reason,
            "name": variant_name(bench.things, question.variants[0], bench.dictionary),
        }
        for question in questions[:most]
    ]
    return items, len(questions)


def overview(bench: Workbench, evidence: Evidence, listing: Listing, having: str, most: int) -> Json:
    items, total = _items(bench, listing, having, most)
    known, sprites_known = bench.tally.known()
    regions = bench.game.adapter.regions
    return {
        "game": bench.game.adapter.title or bench.game.name,
        "folder": str(bench.game.folder),
        "frames": len(bench.recording),
        "affordances": [{"name": name, "colour": COLOURS[name]} for name in AFFORDANCES],
        "revision": bench.revision,
        "known": known,
        "spritesKnown": sprites_known,
        "complete": bench.survey.complete,
        "decisions": bench.decisions,
        "undo": bench.undoable[-1].description if bench.undoable else None,
        "redo": bench.redoable[-1].description if bench.redoable else None,
        "regions": [
            {
                "name": name,
                **region.model_dump(include={"box", "ui", "suggested"}),
                "why": evidence.regions[name].sentence if name in evidence.regions else "",
            }
            for name, region in regions.items()
        ],
        "hasSuggestions": bool((bench.tally.suggestions != UNKNOWN).any()),
        "confident": len(
            {id(evidence.about(k, bench.dictionary)) for k in evidence.confident_keys(bench.dictionary)}
        ),
        "items": items,
        "total": total,
    }


def variant_details(bench: Workbench, evidence: Evidence, variant: int, predict: Predict | None) -> Json:
    """Where it is seen, the reasons for its suggestion, and the model's guess if there is a model."""
    keys = (bench.survey.keys[piece] for piece in bench.things.pieces[variant])
    suggestion = next(filter(None, (evidence.about(key, bench.dictionary) for key in keys)), None)
    alone = Question(bench.things.kinds[variant], [variant], 0, 0, UNKNOWN, "")
    return {
        "sightings": list(map(asdict, bench.portraits[variant].sightings)),
        "suggestion": suggestion and suggestion.model_dump(include={"confidence", "reasons"}),
        "predicted": _label(best_guess(alone, bench.portraits, predict)[0]),
    }


def frame_facts(frame: Frame) -> Json:
    return {
        "height": frame.scene.shape[0],
        "width": frame.scene.shape[1],
        "source": frame.source.name,
        "tick": frame.tick,
        "known": float(frame.known.mean()),
    }


def _key(key: Key) -> Json:
    return {
        "kind": key.kind,
        "pattern": pattern_name(key.pattern),
        "block": key.block and block_name(key.block),
        "palette": key.palette,
        "region": key.region,
    }


def _entry(entry: Entry | None) -> Json | None:
    return entry and {**_key(entry.key), "source": entry.source, "name": entry.name}


def pixel_facts(frame: Frame, index: int) -> Json:
    """What drew a pixel, and which entry or region labelled it. `index` is its owner."""
    if index == NO_OWNER:
        return {"label": None, "drawn": None}
    placement: np.void = frame.placements[index]
    verdict = frame.labeller.explain(frame.scene, index)
    flips = [name for name, flag in (("across", FLIP_X), ("down", FLIP_Y)) if placement["flags"] & flag]
    spot = {name: int(placement[name]) for name in ("x", "y", "slot")}
    return {
        "label": _label(verdict.label),
        "drawn": {
            **_key(verdict.key),
            **spot,
            "layer": Layer(placement["layer"]).name.lower(),
            "flips": flips,
        },
        "entry": _entry(verdict.entry),
        "byRegion": by_region(verdict),
    }
