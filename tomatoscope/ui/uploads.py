"""Inputs that take only what a visitor uploaded, and files that expire."""

import base64
import contextlib
import secrets
import threading
import time
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.data_classes import ListFiles
from gradio.utils import get_upload_folder, is_in_or_equal, is_static_file

MAX_UPLOAD = "300mb"
MAX_FILES = 500
MAX_VIDEO_SECONDS = 300
KEEP_SECONDS = 3600
NOT_UPLOADED = "Upload the file itself: this page does not open paths or addresses."


def _uploaded(path: str) -> str:
    if not (is_in_or_equal(path, get_upload_folder()) or is_static_file(path)):
        raise gr.Error(NOT_UPLOADED, print_exception=False)
    return path


def _raw_input(payload: Any) -> Any:
    if payload is None:
        return None
    if isinstance(payload, ListFiles):
        return [_uploaded(file.path) for file in payload]
    if payload.url and payload.url.startswith("data:"):
        return base64.b64decode(payload.url.partition(",")[2])
    return _uploaded(payload.path or "/")


def uploads_only(component: Any) -> Any:
    """Makes an input give the uploaded file untouched, or a webcam frame's bytes, for the product's own loader.

    Gradio would decode the file itself, and download an address given in its place. A subclass would have Gradio write
    stub files into the package. No event may return a `gr.update` for such an input, which would rebuild it.
    """

    async def keep(place: Any) -> str:
        return _uploaded(str(place))

    component.async_move_resource_to_block_cache, component.preprocess = keep, _raw_input
    return component


def visitor_folder() -> Path:
    """A new folder that Gradio serves from. Its name cannot be guessed."""
    folder = Path(get_upload_folder()) / secrets.token_hex(16)
    folder.mkdir(parents=True)
    return folder


def remove_expired(root: Path, keep_seconds: float = KEEP_SECONDS) -> None:
    for path in sorted(root.rglob("*"), reverse=True):
        with contextlib.suppress(OSError):  # a folder still in use
            if path.stat().st_mtime < time.time() - keep_seconds:
                path.rmdir() if path.is_dir() else path.unlink()


def start_expiry(root: Path) -> None:
    """Gradio's own expiry misses uploads that no event used."""

    def sweep() -> None:
        while True:
            time.sleep(KEEP_SECONDS / 12)
            remove_expired(root)

    threading.Thread(target=sweep, daemon=True).start()
