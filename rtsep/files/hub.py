"""Files from the Hugging Face hub, through its cache."""

import hashlib
import re
from pathlib import Path

from huggingface_hub import constants, hf_hub_download, logging, try_to_load_from_cache

logging.set_verbosity_error()  # or each retry adds two lines before the one that names the cause
constants.HF_HUB_DISABLE_TELEMETRY = True


def download(repository: str, name: str, revision: str | None) -> Path:
    """A file that was fetched once is used as it is: the hub's client would ask each time for a newer one."""
    kept = try_to_load_from_cache(repository, name, revision=revision)
    if isinstance(kept, str) and _is_whole(Path(kept).resolve()):
        return Path(kept)
    path = Path(hf_hub_download(repository, name, revision=revision, force_download=isinstance(kept, str)))
    for unfinished in path.resolve().parent.glob(f"{path.resolve().name}.*.incomplete"):  # of a process that was killed
        unfinished.unlink(missing_ok=True)
    return path


def _is_whole(blob: Path) -> bool:
    """The cache names a large file by its digest, but never checks that. Damaged weights would give no words."""
    if not re.fullmatch("[0-9a-f]{64}", blob.name):
        return True
    with blob.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == blob.name
