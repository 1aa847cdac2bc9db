"""Serves the page, its stream of events and the transcript."""

import socket
import socketserver
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib import resources
from typing import Any

from rtsep_clients import formats
from rtsep_clients.web import access
from rtsep_clients.web.hub import Hub

MAX_CONNECTIONS = 64
# Fewer than the connections, so that the transcript can still be fetched when every place is taken.
MAX_VIEWERS = 32
HEARTBEAT_SECONDS = 1.0
# Left to itself the kernel would hold most of a minute for a stalled page.
SEND_BUFFER_BYTES = 64 * 1024
PAGES = {"/": "/index.html", "/overlay": "/overlay.html"}
MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
COMMON_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = MAX_CONNECTIONS

    def __init__(self, host: str, port: int, hub: Hub) -> None:
        self.host = host
        self.hub = hub
        self.files = {f"/{file.name}": file for file in (resources.files(__package__) / "static").iterdir()}
        self.viewer_places = threading.Semaphore(MAX_VIEWERS)
        self._connection_places = threading.Semaphore(MAX_CONNECTIONS)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"http://{host}:{self.server_address[1]}/"

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._connection_places.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            super().finish_request(request, client_address)
        finally:
            self._connection_places.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # a page that was closed is no error
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 10
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        path = PAGES.get(path, path)
        stem, _, extension = path.rpartition(".")
        if reason := access.refusal(self.headers, self.server.host):
            self._answer(HTTPStatus.FORBIDDEN, reason)
        elif path in ("/events", "/captions"):
            self._stream(with_audio=path == "/events")
        elif stem == "/transcript" and extension in formats.FORMATS:
            self._answer(HTTPStatus.OK, formats.render(extension, self.server.hub.finals()))
        elif path in self.server.files and extension in MEDIA_TYPES:
            self._answer(HTTPStatus.OK, self.server.files[path].read_text("utf-8"), MEDIA_TYPES[extension])
        else:
            self._answer(HTTPStatus.NOT_FOUND, "no such page")

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not news."""

    def _begin(self, status: HTTPStatus, media_type: str) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": f"{media_type}; charset=utf-8", **COMMON_HEADERS}.items():
            self.send_header(name, value)
        self.end_headers()

    def _answer(self, status: HTTPStatus, text: str, media_type: str = "text/plain") -> None:
        self._begin(status, media_type)
        self.wfile.write(text.encode())

    def _stream(self, *, with_audio: bool) -> None:
        if not self.server.viewer_places.acquire(blocking=False):
            self._answer(HTTPStatus.SERVICE_UNAVAILABLE, f"{MAX_VIEWERS} pages are open already")
            return
        try:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
            with self.server.hub.viewer(with_audio=with_audio) as viewer:
                self._begin(HTTPStatus.OK, "text/event-stream")
                while not viewer.fell_behind:
                    # Only by writing does either end learn that the other has gone.
                    self.wfile.write(viewer.take(HEARTBEAT_SECONDS) or b'data: {"topic": "heartbeat/"}\n\n')
        finally:
            self.server.viewer_places.release()
