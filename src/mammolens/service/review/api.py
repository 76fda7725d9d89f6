"""The routes. Their docstrings and types are the OpenAPI document."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, cast

from fastapi import APIRouter, Body, Depends, FastAPI, HTTPException, Query, Request, UploadFile
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, Response
from fastapi.security import HTTPBearer
from pydantic import FiniteFloat, ValidationError

from mammolens.batch.options import Options
from mammolens.errors import MammolensError
from mammolens.header import Side
from mammolens.outputs.page import render_page
from mammolens.outputs.previews import open_preview
from mammolens.outputs.worklist import to_json
from mammolens.result import Result
from mammolens.service.review.catalogue import UnknownError
from mammolens.service.review.desk import Desk, Listing, OpenCase
from mammolens.service.review.export import Export, export
from mammolens.service.review.guard import Access, Guard
from mammolens.service.review.intake import Intake
from mammolens.service.review.marks import Mark, Review
from mammolens.service.review.store import ConflictError
from mammolens.settings import faults

_PAGE = Path(__file__).parent / "page" / "review.html"
_STATUSES = {UnknownError: 404, ConflictError: 409, OSError: 500}
_Corners = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


@dataclass(frozen=True, slots=True)
class Fault:
    detail: str


@dataclass(frozen=True, slots=True)
class Progress:
    """`version` changes with the work list. `fault` says why the `waiting` files never will be."""

    version: int
    waiting: int
    fault: str | None


@dataclass(frozen=True, slots=True)
class Uploaded:
    """`case` is null where the file was not analysed, and `message` then says why."""

    case: str | None
    message: str | None


def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


def _intake(request: Request) -> Intake:
    intake: Intake = request.app.state.intake
    return intake


TheDesk = Annotated[Desk, Depends(_desk)]
TheIntake = Annotated[Intake, Depends(_intake)]

_routes = APIRouter(
    prefix="/api",
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses={"4XX": {"model": Fault, "description": "A refusal, with its cause"}},
)


def make_app(desk: Desk, intake: Intake, access: Access) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from another host.
    app = FastAPI(
        title="mammolens",
        summary="Find masses in mammograms, and review them. Not a medical device.",
        version=version("mammolens"),
        docs_url=None,
        redoc_url=None,
        # Its OpenTelemetry hooks would pass requests on to whatever the environment names.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.desk, app.state.intake = desk, intake
    app.include_router(_routes)
    app.add_api_route("/", _page, include_in_schema=False)
    for kind in (MammolensError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Guard, access=access)
    return app


@_routes.post(
    "/predict",
    response_model=Result,
    responses={422: {"model": Result | Fault, "description": "The file was not analysed"}},
)
def predict(
    file: UploadFile,
    desk: TheDesk,
    intake: TheIntake,
    min_score: Annotated[float | None, Query(ge=0, le=1)] = None,
    pixel_mm: Annotated[float | None, Query(gt=0, allow_inf_nan=False)] = None,
    side: Side | None = None,
    view: Annotated[str | None, Query(max_length=16)] = None,
) -> Response:
    """Analyse one file as `mammolens predict` does. Nothing is kept."""
    if desk.reader.blind:
        raise HTTPException(403, "this server is blind: it gives out none of the model's marks.")
    options = Options(min_score=min_score, pixel_mm=pixel_mm, side=side, view=view)
    result = intake.predict(file.filename or "upload", file.file, options)
    return _json(result, 200 if result.status == "ok" else 422)


@_routes.post("/images", response_model=Uploaded)
def upload(file: UploadFile, desk: TheDesk, intake: TheIntake) -> Response:
    """Analyse one file, keep it, and add it to the work list."""
    image, result = intake.upload(file.filename or "upload", file.file)
    cases = (case.id for case in desk.catalogue.cases.values() if image in case.analysed)
    return _json(Uploaded(next(cases, None), result.message))


@_routes.get("/progress", response_model=Progress)
def progress(desk: TheDesk, intake: TheIntake) -> Response:
    """How many files are still to be analysed."""
    waiting = intake.waiting
    return _json(Progress(desk.catalogue.version, waiting, intake.fault))


@_routes.get("/cases", response_model=Listing)
def work_list(desk: TheDesk) -> Response:
    """The work list: most suspicious first, or shuffled on a blind server."""
    return _json(desk.listing())


@_routes.get("/cases/{case}", response_model=OpenCase)
def open_case(case: str, desk: TheDesk) -> Response:
    """A case. Its marks are in `review`, and not in its images' `masses`."""
    return _json(desk.open(case))


@_routes.put("/cases/{case}/review", response_model=Review)
def save_review(case: str, review: Review, desk: TheDesk) -> Response:
    """Save a changed review. Answers 409, and saves nothing, if its `revision` is out of date."""
    return _json(desk.save(case, review))


def _picture(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


@_routes.get("/images/{image}/preview", **_picture("image/jpeg"))
def preview(image: str, desk: TheDesk) -> Response:
    """A reduced picture. The header X-Placement says where the breast lies and how it faces."""
    placement, jpeg = open_preview(desk.preview(image))
    return Response(jpeg, media_type="image/jpeg", headers={"X-Placement": to_json(placement)})


@_routes.get("/images/{image}/full", **_picture("image/png"))
def full_picture(image: str, desk: TheDesk) -> Response:
    """The picture on the stored pixel grid."""
    return Response(desk.full_picture(image), media_type="image/png")


@_routes.post("/images/{image}/examine", response_model=Mark)
def examine(image: str, box: Annotated[_Corners, Body(embed=True)], desk: TheDesk) -> Response:
    """Outline and rate the mass in a box. The mark is not saved until a review holds it."""
    return _json(desk.point_at(image, box))


@_routes.post("/exports", response_model=Export)
def export_manifest(desk: TheDesk, case_is_patient: bool = False) -> Response:
    """Write the reviewed images as a manifest, in a new folder on the server.

    `case_is_patient` declares that the cases with no known patient are all of different ones.
    """
    return _json(export(desk, case_is_patient))


def _page(desk: TheDesk) -> HTMLResponse:
    return HTMLResponse("".join(render_page(_PAGE, reader=desk.reader)))


def _explain(_: Request, error: Exception) -> Response:
    # FastAPI's error has the same errors() as the pydantic one behind it.
    invalid = isinstance(error, RequestValidationError)
    detail = faults(cast(ValidationError, error)) if invalid else str(error)
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 422)
    return _json(Fault(detail), status)


def _json(value: object, status: int = 200) -> Response:
    """FastAPI's own encoder is slow on a long list, and fails on a name that is not UTF-8."""
    return Response(to_json(value), status, media_type="application/json")
