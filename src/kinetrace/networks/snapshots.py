"""One revision of a Hugging Face model, as a local folder.

Networks are loaded only from such folders. Given a name, transformers would ask the hub to convert a model that has no
safetensors weights, and would then load that unmerged revision.
"""

import json
from pathlib import Path

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError

WEIGHTS = "model.safetensors"
_INDEX = f"{WEIGHTS}.index.json"


def snapshot(source: str, revision: str | None, *more_files: str) -> tuple[Path, str | None]:
    """The folder with a model's config, weights and `more_files`; and its commit, if it came from the hub."""
    if Path(source).is_dir():
        return Path(source), None
    folder = Path(hf_hub_download(source, "config.json", revision=revision)).parent
    commit = folder.name

    def fetch(name: str) -> Path:
        return Path(hf_hub_download(source, name, revision=commit))

    for name in more_files:
        fetch(name)
    try:
        fetch(WEIGHTS)
    except EntryNotFoundError:
        try:
            index = fetch(_INDEX)
        except EntryNotFoundError:
            raise ValueError("no safetensors weights were found for it") from None
        for shard in set(json.loads(index.read_bytes())["weight_map"].values()):
            if not shard.endswith(".safetensors") or Path(shard).name != shard:
                raise ValueError(f"its weights are in {shard}, which is not a safetensors file") from None
            fetch(shard)
    return folder, commit
