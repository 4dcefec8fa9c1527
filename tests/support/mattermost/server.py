"""Serves the stand-in over HTTP, and lets a test stop it, restart it and make it misbehave."""

import base64
import hashlib
import json
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from . import spec, users  # noqa: F401  (the import of `users` registers every route)
from .routing import ROUTES, AppError, Call, need
from .sockets import Sockets, Wire
from .store import Store

LARGEST_BODY = 300_000
WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: object


class StandIn:
    """`meddle(request)` may return a status to fail with, "drop" to lose the request, or "mute" to lose the reply."""

    def __init__(self, folder, environ, host="127.0.0.1", port=0):
        self.folder, self.environ, self.host, self.port = folder, environ, host, port
        self.meddle = lambda request: None
        self.spec, self.faults, self.throttled = spec.load(), [], 0
        self.lock = threading.Lock()
        self._listener = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        assert not self.faults, f"The Mattermost stand-in met what the API does not allow: {self.faults}"

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        """Only what was stored comes back: no socket can resume, and no pending post is known."""
        self.db = Store(self.folder, self.environ)
        self.sockets, self.pending = Sockets(self.db), {}
        self._allowance, self._counted = self.db.settings["RATELIMITSETTINGS_MAXBURST"], time.monotonic()
        self._listener = Listener(self)
        self.port = self._listener.server_address[1]
        threading.Thread(target=self._listener.serve_forever, args=(0.02,)).start()

    def stop(self):
        if self._listener:
            self._listener.close()
        self._listener = None

    def admits(self):
        settings, now = self.db.settings, time.monotonic()
        earned = (now - self._counted) * settings["RATELIMITSETTINGS_PERSEC"]
        self._allowance, self._counted = min(self._allowance + earned, settings["RATELIMITSETTINGS_MAXBURST"]), now
        if settings["RATELIMITSETTINGS_ENABLE"] and self._allowance < 1:
            self.throttled += 1
            return False
        self._allowance = max(0, self._allowance - 1)
        return True

    def answer(self, request, call):
        for route in ROUTES:
            if route.method == request.method and (found := route.pattern.fullmatch(request.path)):
                break
        else:
            raise AppError(404, "api.context.404.app_error")
        if not route.anonymous and not call.user:
            raise AppError(401, "api.context.session_expired.app_error", f"Invalid session token={call.token}")
        faults = self.spec.faults_in_request(route, call.query, call.body) if self.spec else []
        try:
            status, body = route.status, route.handler(call, *found.groups())
        except AppError as error:
            status, body = error.status, error.body
        except (KeyError, TypeError, ValueError) as error:
            faults.append(repr(error))
            status, body = 400, AppError(400, "api.context.invalid_body_param.app_error").body
        faults += self.spec.faults_in_reply(route, status, body) if self.spec else []
        self.faults += [f"{route.method} {route.template}: {fault}" for fault in faults]
        return status, body


class Listener(ThreadingHTTPServer):
    daemon_threads = False
    request_queue_size = 128

    def __init__(self, stand_in):
        self.stand_in, self._clients = stand_in, set()
        super().__init__((stand_in.host, stand_in.port), Handler)

    def process_request(self, request, client_address):
        self._clients.add(request)
        super().process_request(request, client_address)

    def shutdown_request(self, request):
        self._clients.discard(request)
        super().shutdown_request(request)

    def close(self):
        self.shutdown()
        for client in list(self._clients):
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server_version = "Mattermost-stand-in"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(OSError):
            super().handle()

    def respond(self):
        server, url = self.server.stand_in, urlsplit(self.path)
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            need(url.path.startswith("/api/v4/"), 404, "This is a stand-in for Mattermost, and has no web pages.")
            need(len(raw) <= LARGEST_BODY, 413, "api.context.request_body_too_large.app_error")
            request = Request(self.command, url.path.removeprefix("/api/v4"), _decode(raw))
            call = Call(
                server.db, server.sockets, server.pending, self._token(), dict(parse_qsl(url.query)), request.body
            )
            self._dispatch(server, request, call)
        except AppError as error:
            self._reply(error.status, error.body)

    do_GET = do_POST = do_PUT = do_DELETE = respond  # noqa: N815

    def _token(self):
        if cookie := SimpleCookie(self.headers.get("Cookie", "")).get("MMAUTHTOKEN"):
            return cookie.value
        return self.headers.get("Authorization", "").removeprefix("Bearer ")

    def _dispatch(self, server, request, call):
        mischief = server.meddle(request)
        if isinstance(mischief, int):
            raise AppError(mischief, "stand_in.told_to_fail")
        if mischief == "drop":
            raise ConnectionAbortedError
        if request.path == "/websocket":
            return self._upgrade(call)
        with server.lock:
            status, body = server.answer(request, call) if server.admits() else (429, "limit exceeded\n")
        if mischief == "mute":
            raise ConnectionAbortedError
        return self._reply(status, body, {"Retry-After": "1"} if status == 429 else call.headers)

    def _reply(self, status, body, headers=None):
        is_text = isinstance(body, str)
        content = (body if is_text else json.dumps(body)).encode()
        usual = {"Content-Type": "text/plain" if is_text else "application/json", "Content-Length": len(content)}
        self._head(status, usual | (headers or {}))
        self.wfile.write(content)

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _upgrade(self, call):
        key = need(self.headers.get("Sec-WebSocket-Key"), 400, "api.web_socket.connect.upgrade.app_error")
        need("Origin" not in self.headers, 403, "api.web_socket.connect.upgrade.app_error")
        accept = base64.b64encode(hashlib.sha1(f"{key}{WEBSOCKET_GUID}".encode()).digest()).decode()
        self._head(101, {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": accept})
        self.close_connection = True
        # A bad token is upgraded too, and then closed with no word.
        if call.user:
            call.sockets.serve(Wire(self.connection, self.rfile), call.me, call.query)


def _decode(raw):
    try:
        return json.loads(raw) if raw else None
    except ValueError:
        raise AppError(400, "api.context.invalid_body_param.app_error") from None
