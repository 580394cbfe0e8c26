"""Serve a session to one user's browser, and to nothing else.

Other users of the machine can reach its port, and any web page can make the browser send requests there. So each
request needs a random token, must name this machine as its host and, if it has an origin, come from the page itself.
"""

import hashlib
import json
import logging
import os
import re
import secrets
import socket
import threading
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import parse_qsl
from wsgiref.types import StartResponse, WSGIEnvironment

from waitress import create_server

from ..errors import ColorsegError, UsageError
from ..reading.truth.strokes import Stroke
from ..support.parallel import Cancelled, available_cores, working
from ..writing.pages.pyramid import Address, tile_json
from ..writing.pages.render import render
from .learning import described
from .session import Session

HOST = "127.0.0.1"
LAST_REPLY_SECONDS = 0.5  # the server sends replies on a thread of its own, which ends with the process
OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?")  # with any port, since a tunnel may have another
PORTS = range(20000, 30000)
MAX_BODY, MAX_HEADERS = 2 << 20, 32 << 10
THREADS = 16
WAIT_SECONDS = 15  # for news, after which the page asks again
HEADERS = [
    ("Cache-Control", "no-store"),
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    (
        "Content-Security-Policy",
        "default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
]
NUMBER = "([0-9]{1,9})"


class Refusal(Exception):
    def __init__(self, status: HTTPStatus, why: str) -> None:
        super().__init__(why)
        self.status = status


class Reply(NamedTuple):
    body: bytes
    kind: str = "application/json"
    status: HTTPStatus = HTTPStatus.OK
    headers: tuple[tuple[str, str], ...] = ()


class Request(NamedTuple):
    """The query or, of a POST, the body."""

    fields: dict[str, Any]

    def get(self, name: str, kind: type) -> Any:
        if type(value := self.fields.get(name)) is not kind:
            raise Refusal(HTTPStatus.BAD_REQUEST, f"the request has no {name}")
        return value

    def numbers(self, name: str) -> list[int]:
        return [each for each in self.get(name, list) if type(each) is int]


class Server:
    """It listens from the start, and answers once it is given a session."""

    def __init__(self, port: int | None, strokes: str) -> None:
        # The same strokes get the same port, so that a new page finds what an earlier one could not save.
        self._key = hashlib.sha256(os.fsencode(os.path.realpath(strokes))).hexdigest()[:16]
        self._socket = _listening(port, PORTS[zlib.crc32(self._key.encode()) % len(PORTS)])
        self._root = f"http://{HOST}:{self._socket.getsockname()[1]}/"
        self._token, self._tickets = secrets.token_urlsafe(24), list[str]()
        self.stopped = threading.Event()  # by the page

    @property
    def address(self) -> str:
        return f"{self._root}?token={self._token}"

    def address_for_once(self) -> str:
        """Other users can read a browser's command line, so it gets an address that leads to the token only once."""
        self._tickets.append(ticket := secrets.token_urlsafe(24))
        return f"{self._root}?token={ticket}"

    def start(self, session: Session) -> None:
        logging.getLogger("waitress").setLevel(logging.ERROR)
        self._session, self._routes = session, self._routes_of(session)
        server = create_server(
            self._application,
            sockets=[self._socket],
            threads=THREADS,
            max_request_body_size=MAX_BODY,
            max_request_header_size=MAX_HEADERS,
            inbuf_overflow=2 * MAX_BODY,  # nothing goes through a temporary file, since the disk may be full
            outbuf_overflow=1 << 30,
            asyncore_use_poll=True,
            ident="colorseg",
        )
        threading.Thread(target=server.run, daemon=True).start()

    def _routes_of(self, session: Session) -> dict[str, Callable[..., object]]:
        """Each gets the request, and the groups of its pattern. An image's number has been checked."""
        image, live = f"/images/(?P<image>{NUMBER[1:]}", session.live
        return {
            "GET /": lambda _: self._page(),
            f"GET /state(?:/{NUMBER})?": lambda _, after: session.state(-1 if after is None else after, WAIT_SECONDS),
            f"GET {image}": lambda _, n: session.show(n),
            f"GET {image}/strokes": lambda _, n: session.strokes(n),
            f"GET {image}/numbers": lambda _, n: session.numbers(n),
            f"GET {image}/(photo|truth|labels|unsure)/{NUMBER}-{NUMBER}-{NUMBER}": self._tile,
            f"POST {image}/strokes": self._change_strokes,
            f"POST {image}/region": lambda it, n: session.region(n, *(it.get(key, int) for key in ("x", "y", "step"))),
            f"POST {image}/doubtful": lambda it, n: session.most_doubtful(n, it.numbers("seen")),
            f"POST {image}/keep": lambda it, n: session.keep(n, it.get("model", int)),
            "POST /classes": lambda it: session.add_class(it.get("name", str)),
            f"POST /classes/{NUMBER}": lambda it, n: session.change_class(n, it.get("name", str), it.get("color", str)),
            f"POST /classes/{NUMBER}/remove": lambda _, n: session.remove_class(n),
            "POST /full/start": lambda _: live.start_full_fit(),
            "POST /full/end": lambda it: live.end_full_fit(keep=it.get("keep", bool)),
            "POST /stop": lambda _: threading.Timer(LAST_REPLY_SECONDS, self.stopped.set).start(),
        }

    def _tile(self, _: Request, number: int, part: str, *address: int) -> Reply:
        return Reply(tile_json(self._session.tile(number, part, Address(*address))))

    def _change_strokes(self, request: Request, number: int) -> object:
        if "stroke" in request.fields:
            self._session.add_stroke(number, Stroke.parse(request.get("stroke", dict)), request.numbers("seen"))
        else:
            self._session.set_undone(number, request.get("id", str), undone=request.get("undone", bool))
        return self._session.strokes(number)

    def _page(self) -> Reply:
        job = self._session.job
        setup = {
            "key": self._key,
            "images": [source.name for source in job.sources],
            "first": (0 if job.run else self._session.folder.last_painted) or 0,
            "output": job.output,
            "run": job.run and job.run.folder,
        }
        return Reply(render("paint.html", setup=setup, job=job).encode(), "text/html; charset=utf-8")

    def _application(self, environment: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        try:
            with working(threads=available_cores()):
                reply = self._guarded(environment) or self._answer(environment)
        except Exception as error:
            why = str(error) if isinstance(error, Refusal) else described(error)
            reply = Reply(why.encode(errors="backslashreplace"), "text/plain; charset=utf-8", _status_of(error))
        start(f"{reply.status.value} {reply.status.phrase}", [("Content-Type", reply.kind), *HEADERS, *reply.headers])
        return [reply.body]

    def _guarded(self, environment: WSGIEnvironment) -> Reply | None:
        """Refuse all but the user's own requests. One with a ticket is sent on to the page."""
        host = environment.get("HTTP_HOST", "")
        if not OWN_HOST.fullmatch(host):
            raise Refusal(HTTPStatus.FORBIDDEN, f"colorseg paint answers only as {HOST} or localhost.")
        if environment.get("HTTP_ORIGIN", f"http://{host}") != f"http://{host}":
            raise Refusal(HTTPStatus.FORBIDDEN, "colorseg paint answers only its own page.")
        token = dict(parse_qsl(environment.get("QUERY_STRING", ""))).get("token", "").encode()
        if secrets.compare_digest(token, self._token.encode()):
            return None
        for ticket in self._tickets:
            with suppress(ValueError):  # another thread has used it
                if secrets.compare_digest(token, ticket.encode()):
                    self._tickets.remove(ticket)
                    return Reply(b"", "text/plain", HTTPStatus.SEE_OTHER, (("Location", f"/?token={self._token}"),))
        raise Refusal(HTTPStatus.FORBIDDEN, "Open the address that colorseg paint printed when it last started.")

    def _answer(self, environment: WSGIEnvironment) -> Reply:
        line = f"{environment['REQUEST_METHOD']} {environment['PATH_INFO']}"
        for pattern, route in self._routes.items():
            if found := re.fullmatch(pattern, line):
                if int(found.groupdict().get("image", 0)) >= len(self._session.job.sources):
                    break
                groups = (int(group) if group and group.isdigit() else group for group in found.groups())
                answer = route(_request_in(environment), *groups)
                return answer if isinstance(answer, Reply) else Reply(json.dumps(answer).encode())
        raise Refusal(HTTPStatus.NOT_FOUND, "There is no such page or image.")


def _request_in(environment: WSGIEnvironment) -> Request:
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(environment["wsgi.input"].read(MAX_BODY) or "{}"), dict):
            return Request(fields)
    raise Refusal(HTTPStatus.BAD_REQUEST, "the request is no JSON object")


def _status_of(error: Exception) -> HTTPStatus:
    """The page gives up on a change only if the status says that the change itself is at fault."""
    if isinstance(error, Refusal):
        return error.status
    if isinstance(error, Cancelled):
        return HTTPStatus.GONE
    if isinstance(error, ColorsegError):
        return HTTPStatus.UNPROCESSABLE_ENTITY
    return HTTPStatus.INSUFFICIENT_STORAGE if isinstance(error, OSError) else HTTPStatus.INTERNAL_SERVER_ERROR


def _listening(port: int | None, usual: int) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((HOST, usual))
    try:
        return socket.create_server((HOST, port or 0))
    except OSError as error:
        raise UsageError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}; choose another") from None
