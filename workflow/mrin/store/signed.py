"""Pictures that end in a digest of themselves, by which mrin knows one that it wrote and nobody has changed."""

import hashlib
from pathlib import Path

from mrin.files import atomic
from mrin.text import MAX_FILE_BYTES


def write_signed(path: Path, svg: str, *, of_the_run: bool) -> None:
    """A picture that is `of_the_run` goes when the run does. Its name is signed too, so a renamed copy stays."""
    with atomic(path) as scratch:
        scratch.write_bytes(_signed(svg.encode(), path.name if of_the_run else ""))


def is_signed(path: Path) -> bool:
    return is_of_the_run(path) or _is_signed(path, "")


def is_of_the_run(path: Path) -> bool:
    return _is_signed(path, path.name)


def _is_signed(path: Path, name: str) -> bool:
    if not path.is_file() or path.is_symlink() or path.stat().st_size > MAX_FILE_BYTES:
        return False
    content = path.read_bytes()
    return content == _signed(content.rpartition(b"<!--")[0], name)


def _signed(svg: bytes, name: str) -> bytes:
    return svg + f"<!-- mrin explain {hashlib.sha256(svg + name.encode()).hexdigest()[:20]} -->\n".encode()
