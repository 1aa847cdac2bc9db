"""Make a key pair, for a daemon or for a subscriber on another machine.

Writes NAME.key, which may be given to anyone, and NAME.key_secret, which only you can read.
"""

import argparse
import tempfile
from pathlib import Path

from rtsep.errors import InputError
from rtsep_clients.formats import printable
from rtsep_clients.keys import PUBLIC_SUFFIX, SECRET_SUFFIX

EXAMPLE = "rtsep keygen laptop    # then copy laptop.key into the directory that rtsepd --allow names"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stem", type=Path, metavar="NAME", help="the files' name, or path, without a suffix")


def run(options: argparse.Namespace) -> None:
    from zmq.auth.certs import create_certificates

    targets = [Path(f"{options.stem}{suffix}") for suffix in (PUBLIC_SUFFIX, SECRET_SUFFIX)]
    if not targets[0].parent.is_dir():
        raise InputError(f"there is no directory {targets[0].parent}")
    for target in targets:
        if target.exists():
            raise InputError(f"{target} exists already; remove it or choose another name")
    # Made in a private folder, so that the secret is never readable by others, even for a moment.
    with tempfile.TemporaryDirectory(prefix=".rtsep-", dir=targets[0].parent) as folder:
        drafts = map(Path, create_certificates(folder, "draft"))
        for draft, target, mode in zip(drafts, targets, (0o644, 0o600), strict=True):
            draft.chmod(mode)
            draft.rename(target)
            print(printable(str(target)))
