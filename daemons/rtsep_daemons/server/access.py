"""Who may use the HTTP side: those with the token, or without one, anyone but another site's page."""

import hmac
import re
from http import HTTPStatus
from pathlib import Path

from aiohttp import web

from rtsep.errors import InputError
from rtsep.files.textfile import read_text
from rtsep_daemons.server.refusal import Refusal

_TOKEN = re.compile(r"[!-~]{16,1000}")
_MAX_FILE_BYTES = 10_000
# A site can point its own name at this machine (DNS rebinding), but cannot make one of these its name.
_LOCAL_HOST = re.compile(r"(localhost|[0-9.]+|\[[0-9a-f:.]+\])(:[0-9]+)?", re.I)


def read_token(path: Path) -> str:
    if not _TOKEN.fullmatch(token := read_text(path, _MAX_FILE_BYTES).strip()):
        raise InputError(f"{path}: a token is one word of 16 to 1000 ASCII characters")
    return token


def check_token(request: web.Request, token: str) -> None:
    """A browser's WebSocket cannot set a header, so the query may hold it."""
    given = request.query.get("token") or request.headers.get("Authorization", "").partition(" ")[2]
    if not hmac.compare_digest(given.encode(errors="replace"), token.encode()):
        raise Refusal(HTTPStatus.UNAUTHORIZED, "invalid_api_key", "give this server's token as the API key")


def check_site(request: web.Request, *, on_loopback: bool) -> None:
    """Any page that is open in a browser can send to a loopback port."""
    host = request.headers.get("Host", "")
    origin = request.headers.get("Origin", f"//{host}").partition("//")[2]
    if origin.lower() != host.lower() or (on_loopback and not _LOCAL_HOST.fullmatch(host)):
        cause = "without --token-file, this server answers no other site, and on loopback no name but localhost"
        raise Refusal(HTTPStatus.FORBIDDEN, "foreign_site", cause)
