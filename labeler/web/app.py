"""The page's routes. They are coroutines, so one runs at a time and the workbench needs no lock."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from affordmap.instrument.errors import AffordmapError
from affordmap.labeler.questions.entries import has_own_answer
from affordmap.labeler.questions.guessing import Predict
from affordmap.labeler.questions.workbench import Workbench
from affordmap.labeler.schema import UNKNOWN
from affordmap.labeler.suggestions.evidence import ClipName, clip_path
from affordmap.labeler.web import reports
from affordmap.labeler.web.reports import Json, Listing
from affordmap.labeler.web.selection import Coordinate, Selection, Variants, checked_variants, owner_at
from affordmap.labeler.web.server import guard, problem
from affordmap.labeler.web.views import View, draw_view, spotlight

STATIC = Path(__file__).with_name("static")
Name = Annotated[str, Field(max_length=200)]
router = APIRouter(prefix="/api")


@dataclass
class Desk:
    bench: Workbench
    predict: Predict | None
    matching: float | None = None
    """While the captures are being matched again, how far that is."""


async def _desk(request: Request, survey: str | None = None) -> Desk:
    desk: Desk = request.app.state.desk
    if desk.matching is not None:
        raise AffordmapError("the captures are being matched again, and nothing was changed; wait for that")
    if request.method == "POST":
        desk.bench.refresh()
    if survey not in (None, desk.bench.survey_id):
        raise AffordmapError("this tab was out of date, and nothing was changed; answer again")
    return desk


OpenDesk = Annotated[Desk, Depends(_desk)]


def _png(pixels: np.ndarray, lasting: bool = False) -> Response:
    """OpenCV's encoder is several times quicker than Pillow's, which a key press would have to wait for."""
    order = cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA
    headers = {"Cache-Control": "private, max-age=3600"} if lasting else None
    return Response(cv2.imencode(".png", cv2.cvtColor(pixels, order))[1].tobytes(), 200, headers, "image/png")


@router.get("/overview")
async def overview(
    desk: OpenDesk, listing: Listing = "unknown", having: str = "", most: Annotated[int, Query(ge=1)] = 60
) -> Json:
    desk.bench.refresh()
    return reports.overview(desk.bench, listing, having, most)


@router.get("/timeline")
async def timeline(desk: OpenDesk) -> Json:
    return reports.timeline(desk.bench)


@router.get("/variants/{variant}.png")
async def variant_picture(desk: OpenDesk, variant: int, kept: int = 0) -> Response:
    """Parts of another actor that it was touching are faint. With `kept`, so are answered ones."""
    bench, things = desk.bench, desk.bench.things
    portrait = bench.portraits[checked_variants(bench, [variant])[0]]
    family = portrait.pieces[things.family[things.variant_of[portrait.pieces]] == things.family[variant]]
    own = [
        n for n in family.tolist() if not (kept and has_own_answer(bench.dictionary, bench.survey.keys[n]))
    ]
    return _png(portrait.picture(own), lasting=not kept)


@router.get("/variants/{variant}")
async def variant_details(desk: OpenDesk, variant: int, predict: bool = False) -> Json:
    checked_variants(desk.bench, [variant])
    return reports.variant_details(desk.bench, variant, desk.predict if predict else None)


@router.get("/clips/{clip}")
async def clip(desk: OpenDesk, clip: ClipName) -> Response:
    path = clip_path(desk.bench.game, clip)
    return (
        FileResponse(path)
        if path.is_file()
        else problem(404, "that clip is gone; run affordmap suggest again")
    )


@router.get("/frames/{index}.png")
async def frame_picture(desk: OpenDesk, index: int, view: View = "picture") -> Response:
    return _png(draw_view(desk.bench.frame(index), view))


@router.get("/frames/{index}")
async def frame_facts(desk: OpenDesk, index: int) -> Json:
    return reports.frame_facts(desk.bench.frame(index))


@router.get("/frames/{index}/pixel")
async def pixel_facts(desk: OpenDesk, index: int, x: Coordinate, y: Coordinate) -> Json:
    return reports.pixel_facts(desk.bench.frame(index), owner_at(desk.bench, index, x, y))


class Scope(BaseModel):
    selection: Selection
    region: Name | None = None


@router.post("/frames/{index}/spotlight")
async def frame_spotlight(desk: OpenDesk, index: int, scope: Scope) -> Response:
    return _png(spotlight(desk.bench.frame(index), set(scope.selection.keys(desk.bench)), scope.region))


class Answer(Scope):
    label: Annotated[int, Field(ge=0, lt=UNKNOWN)] | None
    """None lets each piece take the label that it has elsewhere."""
    name: Name = ""


@router.post("/answer")
async def answer(desk: OpenDesk, answer: Answer) -> Json:
    bench, selection = desk.bench, answer.selection
    keys = selection.keys(bench)
    if isinstance(selection, Variants) and not selection.relabel:
        unknown = bench.things.variant_of[bench.tally.piece[bench.tally.labels == UNKNOWN]]
        if not np.isin(selection.variants, unknown).all():
            raise AffordmapError("that was labelled meanwhile, and is left so; change it under Labelled")
    labels = bench.labels_for(keys, answer.label, answer.region)
    return {"changed": bench.answer(labels, answer.name)}


@router.post("/forget")
async def forget(desk: OpenDesk, scope: Scope) -> Json:
    return {"changed": desk.bench.forget(scope.selection.keys(desk.bench), scope.region)}


class NewRegion(BaseModel):
    frame: int
    box: tuple[Coordinate, Coordinate, Coordinate, Coordinate] | None = None
    name: Name = ""
    ui: bool = True
    sprites: bool = False
    always: bool = False


@router.post("/regions")
async def add_region(desk: OpenDesk, new: NewRegion) -> Json:
    region = desk.bench.region_for(new.frame, new.box, new.sprites, new.always)
    changed = desk.bench.add_region(region.model_copy(update={"ui": new.ui}), new.name)
    return {"changed": changed, "share": desk.bench.screens.where(region)[1]}


@router.post("/regions/{name}/remove")
async def remove_region(desk: OpenDesk, name: str) -> Json:
    return {"changed": desk.bench.remove_region(name)}


@router.post("/regions/{name}/accept")
async def accept_region(desk: OpenDesk, name: str) -> Json:
    return {"changed": desk.bench.accept_suggestions([], [name])}


@router.post("/accept-confident")
async def accept_confident(desk: OpenDesk) -> Json:
    return {"changed": desk.bench.accept_confident()}


@router.post("/undo")
async def undo(desk: OpenDesk) -> Json:
    return {"changed": desk.bench.undo()}


@router.post("/redo")
async def redo(desk: OpenDesk) -> Json:
    return {"changed": desk.bench.redo()}


@router.post("/sweep")
async def sweep(desk: OpenDesk) -> Json:
    return {"progress": desk.bench.sweep()}


@router.post("/match")
async def match(desk: OpenDesk) -> Json:
    from affordmap.labeler.matching.recorder import match_again

    def progress(done: int, total: int) -> None:
        desk.matching = done / max(total, 1)

    bench, desk.matching = desk.bench, 0
    try:
        outcome = await asyncio.to_thread(
            match_again, bench.recording.folder, bench.game.folder, progress=progress
        )
    finally:
        desk.matching = None
    bench.notices += outcome.failures[:1]
    return {}


@router.get("/match")
async def match_progress(request: Request) -> Json:
    return {"progress": request.app.state.desk.matching}


def create_app(bench: Workbench, predict: Predict | None = None) -> FastAPI:
    # The generated documentation pages would load scripts from a CDN.
    app = FastAPI(openapi_url=None)
    app.state.desk = Desk(bench, predict)
    app.middleware("http")(guard)
    app.add_exception_handler(AffordmapError, lambda _, error: problem(409, str(error)))
    app.add_exception_handler(
        OSError, lambda _, error: problem(500, f"{error}; put that right and try again")
    )
    app.add_exception_handler(
        RequestValidationError, lambda *_: problem(422, "the request makes no sense; reload")
    )
    app.include_router(router)
    app.mount("/", StaticFiles(directory=STATIC, html=True))
    return app
