"""Files from the Hugging Face hub, through its cache."""

from pathlib import Path

from huggingface_hub import hf_hub_download, logging

logging.set_verbosity_error()  # or each retry adds two lines before the one that names the cause


def download(repository: str, name: str, revision: str | None) -> Path:
    return Path(hf_hub_download(repository, name, revision=revision))
