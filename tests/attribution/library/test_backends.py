"""The same known answers on the other backends. A process has only one, so each gets its own."""

import os
import subprocess
import sys
from importlib.machinery import PathFinder
from pathlib import Path

import pytest

HERE = Path(__file__).parent
APART = str(HERE.parents[2] / ".venv" / "backends")  # see the Makefile
CODE = f"""import sys, pytest
sys.path.append({APART!r})
sys.dont_write_bytecode = False
sys.modules["tensorflow"] = None  # so that importing it fails
sys.exit(pytest.main(sys.argv[1:]))"""


@pytest.mark.parametrize("backend", ["jax", "torch"])
def test_the_library_works_without_tensorflow_on(backend):
    if PathFinder.find_spec(backend, [*sys.path, APART]) is None:
        pytest.skip(f"{backend} is not installed; `make test` installs it")
    files = [HERE / f"test_{name}.py" for name in ("known_answers", "models", "track")]
    command = [sys.executable, "-c", CODE, "-q", "-p", "no:cacheprovider", *files]
    done = subprocess.run(
        command,
        env=os.environ | {"KERAS_BACKEND": backend, "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
