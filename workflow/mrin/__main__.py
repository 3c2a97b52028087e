"""`python -m mrin`. The rules run this file by its path, so that it works in a conda environment without mrin."""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

if not __package__:
    spec = spec_from_file_location("mrin", Path(__file__).with_name("__init__.py"))
    assert spec and spec.loader
    sys.modules["mrin"] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules["mrin"])

from mrin.cli.main import main

main(prog_name="mrin")
