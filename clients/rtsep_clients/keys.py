"""CURVE keys, kept as ZeroMQ certificates: NAME.key is public, and NAME.key_secret holds both halves."""

import struct
import tempfile
from contextlib import suppress
from pathlib import Path

import zmq
from zmq.utils import z85

from rtsep_clients import systems
from rtsep_clients.wire import WireError, default_endpoint

PUBLIC_SUFFIX, SECRET_SUFFIX = ".key", ".key_secret"
_KEY_BYTES = 32
_MAX_FILE_BYTES = 100_000


def read_public(path: Path | str) -> bytes:
    return _read(Path(path))[0]


def present_secret(socket: zmq.Socket[bytes], path: Path | str) -> None:
    """Gives the socket the identity in a secret file."""
    public, secret = _read(Path(path))
    if not secret:
        raise WireError(f"{path} is a public key; give the {SECRET_SUFFIX} file beside it")
    socket.curve_publickey, socket.curve_secretkey = public, secret


def guarding(endpoint: str) -> Path | None:
    """The secret file that both sides use without being asked, if `endpoint` is a default that needs one."""
    return own(systems.private_directory()) if not systems.HAS_IPC and endpoint == default_endpoint() else None


def own(directory: Path) -> Path | None:
    """The secret file that guards `systems.private_endpoint(directory)`, made if need be, or None with ipc."""
    if systems.HAS_IPC:
        return None
    if not (directory / "keys").exists():
        from zmq.auth.certs import create_certificates

        with tempfile.TemporaryDirectory(dir=directory) as folder:
            (draft := Path(folder, "keys")).mkdir()
            create_certificates(draft, "own")
            with suppress(OSError):  # another process came first
                draft.rename(directory / "keys")
    return directory / "keys" / f"own{SECRET_SUFFIX}"


def _read(path: Path) -> tuple[bytes, bytes | None]:
    from zmq.auth.certs import load_certificate  # zmq.auth loads asyncio, which is slow

    refusal = f"{path}: not a key file; `rtsep keygen` makes one"
    if not path.is_file() or path.stat().st_size > _MAX_FILE_BYTES:
        raise WireError(refusal if path.exists() else f"{path}: no such file")
    try:
        keys = load_certificate(path)
        if all(len(key) == 40 and len(z85.decode(key)) == _KEY_BYTES for key in keys if key is not None):
            return keys
    except (ValueError, KeyError, IndexError, struct.error) as error:
        raise WireError(refusal) from error
    raise WireError(refusal)
