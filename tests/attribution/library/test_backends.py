"""The same known answers on the other backends, and those for plain torch. Each needs a process of its own."""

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
sys.modules.update(dict.fromkeys(sys.argv[1].split()))  # so that importing them fails
sys.exit(pytest.main(sys.argv[2:]))"""
HEAVY = "tensorflow snakemake numba typst"  # what the light install lacks


def run_without(absent, backend, files):
    if PathFinder.find_spec(backend, [*sys.path, APART]) is None:
        pytest.skip(f"{backend} is not installed; `make test` installs it")
    done = subprocess.run(
        [sys.executable, "-c", CODE, absent, "-q", "-p", "no:cacheprovider", *(HERE / name for name in files)],
        env=os.environ | {"KERAS_BACKEND": backend, "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("backend", ["jax", "torch"])
def test_the_library_works_without_tensorflow_on(backend):
    names = "known_answers", "models", "track", "losses", "gradients", "structured"
    run_without(HEAVY, backend, [f"test_{name}.py" for name in names])


def test_torch_models_need_no_keras():
    run_without(f"{HEAVY} keras", "torch", ["torch_checks.py"])
