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
SAMPLED = (  # from files that would take minutes on every backend
    "test_losses.py::test_a_loss_is_known_without_its_name",
    "test_structured.py::test_a_fact_is_traced_to_its_text_and_to_its_very_token",
    "test_structured.py::test_tuned_members_differ_from_the_model_and_fit_its_data_better_than_noisy_ones",
    "test_structured.py::test_heads_are_matched_by_name_or_by_place_and_asked_about_one_by_one",
)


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
    names = "known_answers", "track", "taps", "gradients", *["models"] * (backend == "torch")  # JAX compiles each model
    files = [f"test_{name}.py" for name in names]
    run_without(HEAVY, backend, [*files, *SAMPLED])


def test_torch_models_need_no_keras():
    run_without(f"{HEAVY} keras", "torch", ["torch_checks.py"])
