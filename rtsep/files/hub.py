"""Files from the Hugging Face hub, through its cache."""

from pathlib import Path

from huggingface_hub import constants, hf_hub_download, logging, try_to_load_from_cache

logging.set_verbosity_error()  # or each retry adds two lines before the one that names the cause
constants.HF_HUB_DISABLE_TELEMETRY = True


def download(repository: str, name: str, revision: str | None) -> Path:
    """A file that was fetched once is used as it is: the hub's client would ask each time for a newer one."""
    kept = try_to_load_from_cache(repository, name, revision=revision)
    return Path(kept if isinstance(kept, str) else hf_hub_download(repository, name, revision=revision))
