"""What a user's network builds, as a digest that planning can ask for without importing TensorFlow."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from mrin.errors import InputError
from mrin.paths import KERAS_ENVIRONMENT, PACKAGE
from mrin.settings import Local

_BUILT_IN = "built-in"  # the digest of mrin's own code stands for that network


def network_fingerprint(settings: Local) -> str:
    """It changes when the network would, even through another file that its source reads.

    The network is built in another process, which takes seconds. That is done once for each text of its file.
    """
    path, function = settings.network_place()
    if path is None:
        return _BUILT_IN
    if not path.is_file():
        raise InputError("there is no such file", path)
    return _built(path, function, Path.cwd(), path.read_bytes())


@cache
def _built(path: Path, function: str, folder: Path, _source: bytes) -> str:
    search = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))  # for this very mrin
    environment = os.environ | KERAS_ENVIRONMENT | {"PYTHONPATH": search, "CUDA_VISIBLE_DEVICES": ""}
    with TemporaryDirectory() as scratch:
        answer = Path(scratch, "answer.json")
        command = [sys.executable, "-P", "-m", "mrin.agent.local.digest", f"{path}:{function}", str(answer)]
        done = subprocess.run(command, cwd=folder, env=environment, input=b"", capture_output=True, check=False)
        if not answer.exists():
            last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"Python ended with status {done.returncode} while building the network: {last}", path)
        found = json.loads(answer.read_text(encoding="utf-8"))
    if "error" in found:
        raise InputError(found["error"])
    return found["digest"]
