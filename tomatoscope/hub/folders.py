"""Writing a repository's folder without harming what is there."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def fresh_folder(target: Path) -> Iterator[Path]:
    """A folder to fill, which becomes `target` only when it is whole."""
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise ValueError(f"{target} is not empty; remove it, or write to another folder.")
    target.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target, prefix=".") as staging:
        yield Path(staging)
        for path in Path(staging).iterdir():
            path.replace(target / path.name)
