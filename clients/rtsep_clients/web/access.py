"""Keeps other web sites, open in the same browser, from hearing the microphone."""

import ipaddress
import re
from email.message import Message as Headers

_HOST = re.compile(r"(?:\[(?P<bracketed>[0-9a-f:.]+)\]|(?P<plain>[0-9a-z._-]+))(?::[0-9]+)?")


def refusal(headers: Headers, own_name: str) -> str | None:
    """Why a request may not be answered, if it may not. `own_name` is what the server was told to listen on."""
    host = headers.get("Host", "").lower()
    match = _HOST.fullmatch(host)
    name = (match["bracketed"] or match["plain"]) if match else ""
    # A site can point its own name at this machine (DNS rebinding), but cannot make an address its name.
    if not name or not (name in ("localhost", own_name.lower()) or _is_address(name)):
        return "this page answers only to localhost, to an IP address, or to the name given with --host"
    if headers.get("Origin", f"http://{host}").lower() != f"http://{host}":
        return "requests from other sites are refused"
    # Scripts and images are fetched with no Origin. Following a link here shows the other site nothing.
    is_foreign = headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    if is_foreign and headers.get("Sec-Fetch-Dest") != "document":
        return "requests from other sites are refused"
    return None


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
