"""The web application of `polyspark serve`: the page, one verb's lines, and edits."""

import secrets
from typing import Any

from flask import Flask, Response, abort, request
from pydantic import BaseModel, ValidationError, validate_call
from werkzeug.exceptions import HTTPException

from polyspark.editing.editor import Editor, StaleError, version_of
from polyspark.editing.revision import editable_inventory
from polyspark.errors import PolysparkError
from polyspark.report.lines import lines_with_ids
from polyspark.report.page import render_report
from polyspark.report.profile import Detail, profile_of
from polyspark.run import Run

HOST = "127.0.0.1"
_EDITS = (
    "merge",
    "label",
    "move",
    "split",
    "senses",
    "drop",
    "label_class",
    "merge_classes",
    "undo",
)  # none reads a file
_MOST_LINES = 500  # of a sense
_LARGEST_REQUEST = 1 << 16
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
}

Answer = tuple[dict[str, Any], int]


def create_app(location: str, token: str) -> Flask:
    """Return the application for a run. Every request must hold the token."""
    app = Flask(__name__, static_folder=None)
    # Another name that leads here may be another site's, whose pages would then count as this one's.
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=_LARGEST_REQUEST)

    @app.before_request
    def admit() -> None:
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            abort(403, "open the whole address that `polyspark serve` has printed, with its token")
        if request.origin not in (None, request.host_url.rstrip("/")):
            abort(403, "the pages of other sites have no access")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.get("/")
    def page() -> str:
        run = Run(location)
        return render_report(run, editable_version=version_of(run))

    @app.get("/lines")
    def lines() -> dict[str, Any]:
        return _lines_of(Run(location), request.args["lemma"])

    @app.post("/edit")
    def edit() -> dict[str, Any]:
        asked = _Request.model_validate(request.get_json())
        if asked.edit not in _EDITS:
            abort(400, f"there is no edit {asked.edit!r}")
        method = getattr(Editor(location, expected=asked.version), asked.edit)
        return {"version": version_of(validate_call(method)(*asked.arguments))}

    app.register_error_handler(HTTPException, lambda error: ({"error": error.description}, error.code))
    app.register_error_handler(ValidationError, lambda error: ({"error": f"bad request: {error}"}, 400))
    app.register_error_handler(PolysparkError, _refusal)
    return app


class _Request(BaseModel):
    """An edit as the page asks for it: a method of `Editor`, and the result that the page shows."""

    edit: str
    arguments: list[str | int]
    version: str


def _refusal(error: PolysparkError) -> Answer:
    return {"error": str(error)}, 409 if isinstance(error, StaleError) else 400


def _lines_of(run: Run, lemma: str) -> dict[str, Any]:
    """Return a verb's lines with their ids: those of each sense, and those to review."""
    inventory = editable_inventory(run)
    profile = profile_of(run, lemma, inventory.model, inventory.layer, Detail(_MOST_LINES, nearest=0, with_ids=True))
    review = Editor(run.folder.location).review(lemma)
    pairs = zip(lines_with_ids(review), review["sense_id"].to_pylist(), strict=True)
    return {
        "version": version_of(run),
        "senses": {sense["sense_id"]: sense["lines"] for sense in profile["senses"]},
        "review": [{**line, "sense_id": sense} for line, sense in pairs],
    }
