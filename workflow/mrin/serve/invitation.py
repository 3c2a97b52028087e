"""The secret in the printed link, without which nobody on the network can begin a session."""

import secrets
from pathlib import Path

from mrin.files import atomic
from mrin.serve.open_sessions import KEYS


def invitation_of(logs: Path) -> str:
    """It is stored with the sessions, so that links which were sent out still work after a restart."""
    path = logs / KEYS / "invitation"
    if not (path.is_file() and path.read_text(encoding="utf-8").strip()):
        with atomic(path) as scratch:
            scratch.touch()
            scratch.chmod(0o600)
            scratch.write_text(secrets.token_hex(12), encoding="utf-8")
    return path.read_text(encoding="utf-8").strip()
