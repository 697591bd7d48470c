"""The page's routes. They are coroutines that never wait, so one runs at a time and the workbench needs no lock."""

import uuid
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
from affordmap.labeler.frame import Frame
from affordmap.labeler.frames import open_frames
from affordmap.labeler.questions.guessing import Predict
from affordmap.labeler.questions.workbench import Workbench
from affordmap.labeler.schema import UNKNOWN
from affordmap.labeler.suggestions.evidence import ClipName, clip_path, read_evidence
from affordmap.labeler.web import reports
from affordmap.labeler.web.reports import Json, Listing
from affordmap.labeler.web.selection import Coordinate, Selection, Variants, checked_variants, owner_at
from affordmap.labeler.web.server import guard, problem
from affordmap.labeler.web.views import View, draw_view, spotlight

STATIC = Path(__file__).with_name("static")
Name = Annotated[str, Field(max_length=200)]
router = APIRouter(prefix="/api")


class Desk:
    def __init__(self, bench: Workbench, predict: Predict | None) -> None:
        self.bench, self.predict = bench, predict
        self.evidence = read_evidence(bench.game)
        self.survey_id = uuid.uuid4().hex
        """Variants are numbered afresh by each survey, so a tab must say whose numbers it uses."""
        self._frames = open_frames(bench.recording.folder, bench.game)

    def frame(self, index: int) -> Frame:
        return self._frames.labelled_by(self.bench.labeller)[self.bench.checked(index)]


async def _desk(request: Request, survey: str | None = None) -> Desk:
    desk: Desk = request.app.state.desk
    if survey not in (None, desk.survey_id):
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
    if desk.bench.refresh():
        desk.evidence = read_evidence(desk.bench.game)
    return reports.overview(desk.bench, desk.evidence, listing, having, most) | {"survey": desk.survey_id}


@router.get("/variants/{variant}.png")
async def variant_picture(desk: OpenDesk, variant: int) -> Response:
    """Parts that belong to another family, such as an actor that it was touching, are faint."""
    things, portrait = desk.bench.things, desk.bench.portraits[checked_variants(desk.bench, [variant])[0]]
    family = things.family[things.variant_of[portrait.pieces]] == things.family[variant]
    return _png(portrait.picture(portrait.pieces[family].tolist()), lasting=True)


@router.get("/variants/{variant}")
async def variant_details(desk: OpenDesk, variant: int, predict: bool = False) -> Json:
    checked_variants(desk.bench, [variant])
    return reports.variant_details(desk.bench, desk.evidence, variant, desk.predict if predict else None)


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
    return _png(draw_view(desk.frame(index), view))


@router.get("/frames/{index}")
async def frame_facts(desk: OpenDesk, index: int) -> Json:
    return reports.frame_facts(desk.frame(index))


@router.get("/frames/{index}/pixel")
async def pixel_facts(desk: OpenDesk, index: int, x: Coordinate, y: Coordinate) -> Json:
    return reports.pixel_facts(desk.frame(index), owner_at(desk.bench, index, x, y))


class Scope(BaseModel):
    selection: Selection
    region: Name | None = None


@router.post("/frames/{index}/spotlight")
async def frame_spotlight(desk: OpenDesk, index: int, scope: Scope) -> Response:
    return _png(spotlight(desk.frame(index), set(scope.selection.keys(desk.bench)), scope.region))


class Answer(Scope):
    label: Annotated[int, Field(ge=0, lt=UNKNOWN)] | None
    """None lets each piece take the label that it has elsewhere."""
    name: Name = ""
    was_unknown: bool = False
    """Whether it was asked as an open question, and so must not overwrite an answer given meanwhile."""


@router.post("/answer")
async def answer(desk: OpenDesk, answer: Answer) -> Json:
    bench, selection = desk.bench, answer.selection
    bench.refresh()
    if answer.was_unknown and isinstance(selection, Variants):
        unknown = bench.things.variant_of[bench.tally.piece[bench.tally.labels == UNKNOWN]]
        if not np.isin(selection.variants, unknown).all():
            raise AffordmapError("that was labelled meanwhile, and is left so; change it under Labelled")
    labels = bench.labels_for(selection.keys(bench), answer.label, answer.region)
    return {"changed": bench.answer(labels, answer.name)}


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
    return {"changed": desk.bench.add_region(region.model_copy(update={"ui": new.ui}), new.name)}


@router.post("/regions/{name}/remove")
async def remove_region(desk: OpenDesk, name: str) -> Json:
    return {"changed": desk.bench.remove_region(name)}


@router.post("/regions/{name}/accept")
async def accept_region(desk: OpenDesk, name: str) -> Json:
    return {"changed": desk.bench.accept_suggestions([], [name])}


@router.post("/accept-confident")
async def accept_confident(desk: OpenDesk) -> Json:
    return {"changed": desk.bench.accept_suggestions(desk.evidence.confident_keys(desk.bench.dictionary), [])}


@router.post("/undo")
async def undo(desk: OpenDesk) -> Json:
    return {"changed": desk.bench.undo() is not None}


@router.post("/redo")
async def redo(desk: OpenDesk) -> Json:
    return {"changed": desk.bench.redo() is not None}


@router.post("/survey")
async def survey_again(desk: OpenDesk) -> Json:
    desk.bench.survey_again()
    desk.survey_id = uuid.uuid4().hex
    return {"changed": True}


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
