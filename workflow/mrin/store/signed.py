"""Pictures that end in a digest of themselves, by which mrin knows one that it wrote and nobody has changed."""

import hashlib
from pathlib import Path

from mrin.files import atomic
from mrin.text import MAX_FILE_BYTES


def write_signed(path: Path, svg: str) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(_signed(svg.encode()))


def is_signed(path: Path) -> bool:
    if not path.is_file() or path.is_symlink() or path.stat().st_size > MAX_FILE_BYTES:
        return False
    content = path.read_bytes()
    return content == _signed(content.rpartition(b"<!--")[0])


def _signed(svg: bytes) -> bytes:
    return svg + f"<!-- mrin explain {hashlib.sha256(svg).hexdigest()[:20]} -->\n".encode()
