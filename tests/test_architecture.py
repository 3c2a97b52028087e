import ast
import subprocess
import sys

import pytest

from mrin.paths import PACKAGE

MAY_IMPORT = {
    "levels": set(),
    "attribution": set(),
    "blackbox": set(),
    "logs": {"levels"},
    "simulation": {"levels", "logs"},
    "data": {"levels", "logs", "attribution"},
}
MAY_IMPORT["agent"] = MAY_IMPORT["data"] | {"data"}
MAY_IMPORT["explain"] = MAY_IMPORT["agent"] | {"agent", "blackbox"}
MAY_IMPORT["evaluation"] = MAY_IMPORT["explain"] | {"explain"}
MAY_IMPORT["faithfulness"] = MAY_IMPORT["evaluation"] | {"evaluation"}
MAY_IMPORT["report"] = MAY_IMPORT["wiring"] = MAY_IMPORT["faithfulness"] | {"faithfulness"}
MAY_IMPORT["serve"] = MAY_IMPORT["report"] | {"report"}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_run_one_way(package):
    imported = {
        node.module.split(".")[1]
        for path in (PACKAGE / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("mrin.")
    }
    assert imported & {*MAY_IMPORT, "cli"} <= MAY_IMPORT[package] | {package}


@pytest.mark.parametrize(
    ("commands", "library"),
    [
        ("main inspect replay simulate init run", "numpy"),
        ("explain_instance", "scipy"),
        ("explain_instance tensors check evaluate faithfulness", "tensorflow"),
    ],
)
def test_small_jobs_import_no_heavy_library(commands, library):
    code = "; ".join(f"import mrin.cli.{name}" for name in commands.split())
    assert (
        subprocess.run([sys.executable, "-c", f"import sys; {code}; sys.exit({library!r} in sys.modules)"]).returncode
        == 0
    )
