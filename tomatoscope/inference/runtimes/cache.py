"""Compiled networks on disk, so that later starts need neither PyTorch nor a conversion."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ...cache import cache_folder
from .network import Network

GRAPH_VERSION = 5  # raise it when the same weights would convert to another graph
CHECKSUM_BYTES = 32  # an entry starts with the SHA-256 of the rest


def _entry(network: Network, folder: Path, variant: str) -> Path:
    graph = (GRAPH_VERSION, variant, network.input_size, network.outputs, network.int8_scope, network.dynamic_batch)
    digest = hashlib.sha256(repr(graph).encode())
    for path in sorted([folder / "config.json", *folder.glob("*.safetensors")]):
        digest.update(path.read_bytes())
    return cache_folder() / f"{digest.hexdigest()[:32]}.blob"


def _read(entry: Path) -> bytes | None:
    """None if the entry is missing or damaged."""
    try:
        stored = entry.read_bytes()
    except OSError:
        return None
    checksum, content = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
    return content if hashlib.sha256(content).digest() == checksum else None


def _write(entry: Path, content: bytes) -> None:
    entry.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=entry.parent) as staging:  # so that another process never reads half an entry
        draft = Path(staging) / entry.name
        draft.write_bytes(hashlib.sha256(content).digest() + content)
        draft.replace(entry)


def cached(network: Network, variant: str, build: Callable[[], bytes]) -> bytes:
    """What `build` gave for these weights and this `variant`, or gives now."""
    if network.folder is None:
        return build()
    entry = _entry(network, network.folder, variant)
    content = _read(entry)
    if content is None:
        content = build()
        with suppress(OSError):  # a cache that cannot be written only costs time
            _write(entry, content)
    return content
