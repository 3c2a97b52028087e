import ast
import re
import subprocess
import sys
import tomllib

import pytest
import yaml

from mrin.paths import PACKAGE, ROOT, command_place

LAYERS = {"levels": set(), "attribution": set(), "blackbox": set(), "config": set(), "store": {"config"}}
LAYERS |= {"logs": {"levels"}, "simulation": {"levels", "logs"}, "data": {"levels", "logs"}}
LAYERS["agent"] = LAYERS["data"] | {"data", "attribution"}
LAYERS["explain"] = LAYERS["agent"] | {"agent", "blackbox", "finished"}
LAYERS["evaluation"] = LAYERS["explain"] | {"explain"}
LAYERS["faithfulness"] = LAYERS["evaluation"] | {"evaluation"}
LAYERS["report"] = LAYERS["faithfulness"] | {"faithfulness"}
LAYERS["serve"] = LAYERS["report"] | {"report", "store"}
LAYERS["wiring"] = LAYERS["serve"] | {"serve", "config", "store"}
LAYERS["console"] = LAYERS["wiring"] | {"wiring"}


@pytest.mark.parametrize("package", LAYERS)
def test_imports_run_one_way(package):
    imported = {
        node.module.split(".")[1]
        for path in (PACKAGE / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("mrin.")
    }
    assert imported & {*LAYERS, "cli", "finished"} <= LAYERS[package] | {package}


def test_every_import_of_the_package_has_the_form_that_the_digests_follow():
    others = [
        f"{path.relative_to(PACKAGE)}: {line.strip()}"
        for path in PACKAGE.rglob("*.py")
        for line in path.read_text(encoding="utf-8").splitlines()
        if re.match(r" *(import mrin\b|from \.|from mrin import (?!__version__$))", line)
    ]
    assert others == []


STEPS = ast.parse((PACKAGE / "cli/steps.py").read_text(encoding="utf-8")).body


def imports_of(command):
    module, _, function = command_place(command).partition(":")
    body = next(each.body for each in STEPS if getattr(each, "name", "") == function) if function else []
    return [f"import mrin.{module}", *(ast.unparse(each) for each in body if isinstance(each, ast.ImportFrom))]


def test_the_steps_share_no_code_that_their_digests_would_miss():
    shared = [each for each in STEPS[1:] if not getattr(each, "decorator_list", None)]
    assert all(isinstance(each, ast.Import | ast.ImportFrom) for each in shared)
    own = {each.module for each in shared if getattr(each, "module", "").startswith("mrin.")}
    assert {name.split(".")[1] for name in own} <= {"cli", "files", "layout", "store"}


@pytest.mark.parametrize(
    ("commands", "library"),
    [
        ("main inspect replay simulate init run clean publish compare rankings", "numpy"),
        ("explain_instance", "scipy"),
        ("explain_instance tensors training_set evaluate measure explain report", "tensorflow"),
    ],
)
def test_small_jobs_import_no_heavy_library(commands, library):
    code = "; ".join(line for name in commands.split() for line in imports_of(name))
    assert (
        subprocess.run([sys.executable, "-c", f"import sys; {code}; sys.exit({library!r} in sys.modules)"]).returncode
        == 0
    )


def test_the_conda_environment_has_the_packages_dependencies():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    installed = yaml.safe_load((ROOT / "envs/mrin.yaml").read_text())["dependencies"][-1]["pip"]
    assert installed == [each for each in declared if not each.startswith("snakemake")]


def test_the_light_install_has_the_packages_own_bounds():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    listed = (ROOT / "envs/library.txt").read_text().splitlines()[1:]
    assert listed and set(listed) <= set(declared)
