"""Serves the label editor for one folder of lines, to this computer's user alone."""

import hashlib
import logging
import os
import secrets
import socket
from collections.abc import Sequence
from typing import Any, NamedTuple

import flask
import msgspec
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, make_server

from crnn.browser.differences import SIGNS
from crnn.browser.palette import palette
from crnn.browser.rendering import render
from crnn.errors import CrnnError
from crnn.labelling.folder import ChangedElsewhereError, Entry, LineFolder, State
from crnn.records import Record
from crnn.text import Direction

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 200_000


class Decision(Record, frozen=True):
    state: State
    text: str
    seen: str | None
    """The label that the page last saw."""


class Editor(NamedTuple):
    server: BaseWSGIServer
    address: str
    """With the token."""


def listen(port: int | None, folder: os.PathLike[str]) -> socket.socket:
    """Without a port, one that belongs to the folder: a browser keeps drafts by the port."""
    if port is not None and not 0 <= port <= 65535:
        raise CrnnError(f"--port must be from 0 to 65535, not {port}")
    try:
        return socket.create_server(
            (HOST, 20000 + int(_key(folder), 16) % 10000 if port is None else port)
        )
    except OSError as error:
        if port is None:
            return socket.create_server((HOST, 0))
        raise CrnnError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}") from error


def editor(
    listener: socket.socket,
    folder: LineFolder,
    queue: Sequence[Entry],
    direction: Direction,
    command: str,
) -> Editor:
    """`command` is the one that trains on the folder."""
    port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
    app = flask.Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    _guard(app, port, token)
    by_number = dict(enumerate(queue))

    def entry(number: int) -> Entry:
        return by_number.get(number) or flask.abort(404)

    @app.get("/")
    def page() -> bytes:
        lines = [_line(number, each, folder) for number, each in by_number.items()]
        data = {
            "key": f"transcribe:{_key(folder.path)}",
            "direction": direction,
            "palette": palette(line["saved"] or _sure_symbols(line) for line in lines),
            "signs": SIGNS,
            "lines": lines,
        }
        scripts = ("editor.js", "transcribe.js")
        return render("transcribe.html", scripts, data=data, folder=folder.path, command=command)

    @app.get("/lines/<int:number>/image")
    def line_image(number: int) -> flask.Response:
        return flask.Response(folder.line_png(entry(number).line), mimetype="image/png")

    @app.get("/lines/<int:number>/page")
    def surroundings(number: int) -> flask.Response:
        return flask.Response(folder.page_jpeg(entry(number).page), mimetype="image/jpeg")

    @app.post("/lines/<int:number>")
    def decide(number: int) -> tuple[dict[str, Any], int]:
        line = entry(number).line
        try:
            decision = msgspec.json.decode(flask.request.get_data(), type=Decision)
            folder.decide(line, decision.state, decision.text, decision.seen)
        except (msgspec.DecodeError, UnicodeError) as error:
            flask.abort(400, str(error))
        except ChangedElsewhereError as error:
            return {"error": str(error), "saved": folder.label(line)}, 409
        return {"saved": folder.label(line), "state": folder.state(line)}, 200

    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # Its log would repeat the token.
    server = make_server(HOST, port, app, threaded=True, fd=listener.fileno())
    return Editor(server, f"http://{HOST}:{port}/?token={token}")


def _guard(app: flask.Flask, port: int, token: str) -> None:
    """The token keeps out other users; the host and the origin keep out other sites' pages."""
    hosts = [f"{name}:{port}".removesuffix(":80") for name in (HOST, "localhost")]

    @app.before_request
    def admit() -> None:
        host = flask.request.headers.get("Host", "")
        origin = f"http://{host}"
        if host not in hosts or flask.request.headers.get("Origin", origin) != origin:
            flask.abort(403, "This page is served only to itself, on this computer.")
        if not secrets.compare_digest(flask.request.args.get("token", "").encode(), token.encode()):
            flask.abort(403, "Open the address that crnn transcribe printed when it last started.")

    @app.after_request
    def confine(response: flask.Response) -> flask.Response:
        response.headers["Cache-Control"] = "no-store"
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["X-Frame-Options"] = "DENY"
        return response

    @app.errorhandler(HTTPException)
    def refusal(error: HTTPException) -> tuple[dict[str, Any], int]:
        return {"error": error.description}, error.code or 400

    @app.errorhandler(CrnnError)
    def fault(error: CrnnError) -> tuple[dict[str, Any], int]:
        return {"error": str(error)}, 422


def _line(number: int, entry: Entry, folder: LineFolder) -> dict[str, Any]:
    page, line = entry
    return {
        "id": line.file,
        "number": number,
        "note": line.id,
        "aspect": round(line.size[0] / line.size[1], 2),
        "guess": line.guess,
        "doubts": line.doubts,
        "saved": folder.label(line),
        "state": folder.state(line),
        "page": page.size and (page.key, *page.size),
        "outline": line.outline,
    }


def _sure_symbols(line: dict[str, Any]) -> str:
    """A poor model invents accents, which would fill the palette."""
    return "".join(symbol for at, symbol in enumerate(line["guess"]) if at not in line["doubts"])


def _key(folder: os.PathLike[str]) -> str:
    return hashlib.sha256(os.fsencode(os.path.realpath(folder))).hexdigest()[:16]
