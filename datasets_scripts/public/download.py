"""Pinned files, downloaded once into a cache in which each is named by its checksum."""

import hashlib
import os
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import quote

import httpx
from rich.console import Console
from rich.progress import track

from tomatoscope.cache import cache_folder

from ..records import DatasetError
from .catalogue import RemoteFile

GITHUB = "https://raw.githubusercontent.com"
CONNECTIONS = 8
TIMEOUT_SECONDS = 30
PAUSES = (1, 3, 10)  # seconds before each retry
MAX_PAUSE = 120  # the most of a server's Retry-After that is waited for
MAX_BYTES = 20_000_000  # far above any pinned file
PASSING_STATUSES = {408, 429, 500, 502, 503, 504}


class WrongFiles(DatasetError):
    """The server lacks a file, or has other bytes for it. Asking again will not help."""


def in_parallel[Job, Done](work: Callable[[Job], Done], jobs: Sequence[Job], threads: int, title: str) -> list[Done]:
    """With a progress bar on standard error. An error or Ctrl-C cancels the jobs that have not begun."""
    pool = ThreadPoolExecutor(threads)
    try:
        return list(track(pool.map(work, jobs), title, len(jobs), console=Console(stderr=True)))
    finally:
        pool.shutdown(cancel_futures=True)


def _matches(content: bytes, file: RemoteFile) -> bool:
    return hashlib.sha256(content).hexdigest() == file.sha256


def _pause(error: httpx.HTTPError, default: float) -> float:
    asked = error.response.headers.get("Retry-After", "") if isinstance(error, httpx.HTTPStatusError) else ""
    return min(int(asked), MAX_PAUSE) if asked.isdecimal() else default


class Downloads:
    """A file comes from `mirror/repo/commit/path`. The default is `TOMATOSCOPE_MIRROR`, or else GitHub."""

    def __init__(self, mirror: str | None = None) -> None:
        self.mirror = (mirror or os.environ.get("TOMATOSCOPE_MIRROR") or GITHUB).rstrip("/")
        if not self.mirror.startswith(("http://", "https://")):
            raise DatasetError(f"The mirror {self.mirror} is not a web address that begins with http:// or https://.")
        self.folder = cache_folder() / "downloads"

    def path(self, file: RemoteFile) -> Path:
        return self.folder / file.sha256

    def _request(self, client: httpx.Client, file: RemoteFile) -> bytes:
        with client.stream("GET", f"{self.mirror}/{quote(str(file))}") as response:
            if response.status_code in (httpx.codes.NOT_FOUND, httpx.codes.GONE):
                raise WrongFiles(f"{file} is missing.")
            response.raise_for_status()
            content = bytearray()
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_BYTES:
                    break
        if not _matches(bytes(content), file):
            raise WrongFiles(f"{file} has changed: its checksum is not the pinned one.")
        return bytes(content)

    def _download(self, client: httpx.Client, file: RemoteFile) -> bytes:
        pauses = list(PAUSES)
        while True:
            try:
                return self._request(client, file)
            except httpx.HTTPError as error:
                status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else None
                if not pauses or (status and status not in PASSING_STATUSES):
                    cause = f"status {status}" if status else str(error) or type(error).__name__
                    raise DatasetError(
                        f"{file} could not be downloaded from {self.mirror} ({cause}). "
                        "Run the command again to go on from here."
                    ) from None
                time.sleep(_pause(error, pauses.pop(0)))

    def _store(self, client: httpx.Client, file: RemoteFile) -> str | None:
        """Returns what is wrong with the server's file, if anything. A damaged copy in the cache is replaced."""
        path = self.path(file)
        if path.is_file() and _matches(path.read_bytes(), file):
            return None
        try:
            content = self._download(client, file)
        except WrongFiles as error:
            return str(error)
        with NamedTemporaryFile(dir=self.folder, prefix=".", delete=False) as draft:
            draft.write(content)
        os.replace(draft.name, path)
        return None

    def fetch(self, files: Iterable[RemoteFile], title: str) -> None:
        """Afterwards each file is at its `path`. All the missing and changed ones are named together."""
        self.folder.mkdir(parents=True, exist_ok=True)
        distinct = list({file.sha256: file for file in files}.values())
        with httpx.Client(timeout=TIMEOUT_SECONDS, follow_redirects=True) as client:
            faults = in_parallel(lambda file: self._store(client, file), distinct, CONNECTIONS, title)
        if any(faults):
            raise WrongFiles("\n".join(filter(None, faults)))
