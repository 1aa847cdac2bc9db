"""Serve a live page: captions for each talker, who is speaking, a spectrogram, and an overlay for streaming."""

import argparse
import ipaddress
import logging
import threading
from collections.abc import Sequence

from rtsep_clients import listening, wire
from rtsep_clients.command import Parser
from rtsep_clients.listening import ClientError
from rtsep_clients.web.hub import Hub
from rtsep_clients.web.server import Server

log = logging.getLogger(__name__)


def build_parser() -> Parser:
    parser = Parser(prog="rtsep-web", description=__doc__, example="rtsep-web --port 8080")
    listening.add_connect_arguments(parser)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: this machine only)")
    parser.add_argument("--port", type=int, default=8716, help="0 takes any free port (default: %(default)s)")
    return parser


def serve(options: argparse.Namespace) -> None:
    hub = Hub()
    with listening.connect(options) as subscriber, _listen(options.host, options.port, hub) as server:
        if not ipaddress.ip_address(server.socket.getsockname()[0]).is_loopback:
            log.warning("anyone who can reach this address can hear the microphone")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            print(server.url, flush=True)
            for message in listening.follow(subscriber):
                hub.publish(message | {"lost": subscriber.lost} if wire.family(message) == "status" else message)
        finally:
            server.shutdown()


def _listen(host: str, port: int, hub: Hub) -> Server:
    try:
        return Server(host, port, hub)
    except (OSError, OverflowError, TypeError) as error:
        raise ClientError(f"cannot listen on {host} port {port}: {error}") from error


def main(arguments: Sequence[str] | None = None) -> int:
    parser = build_parser()
    options = parser.parse_args(arguments)
    if not options.host:
        parser.error("--host is empty; for every interface give 0.0.0.0")
    return listening.run_client(parser.prog, lambda: serve(options))
