"""The mistakes of someone's first minutes. Each gets a line or two that say what to do."""

import re
import subprocess
import sys
import tomllib

import pytest
import yaml
from packaging.specifiers import SpecifierSet

from mrin.console import launch
from mrin.errors import InputError
from mrin.paths import ROOT
from tests.scripts import ai, write_log
from tests.workflow.inline import command


@pytest.mark.parametrize(
    "line", ["explain scripted_01-1_t05", "explain level.csv --run local", "serve --run local", "export --run local"]
)
def test_in_the_wrong_folder_a_command_says_where_it_looked(line, tmp_path):
    said = command(tmp_path, *line.split(), fails=True)
    assert f"no finished run in {tmp_path / 'results'}." in said and "--results" in said


def test_analysing_the_results_does_not_advise_renaming_them(tmp_path):
    for run in "results", "results/runs/local":
        write_log(tmp_path / run / "simulated/p-1.txt", ai())
    assert "results: no log here has records" in command(tmp_path, "analyse", "results", fails=True)
    assert "no such folder" in command(tmp_path, "analyse", fails=True)


def test_a_mistyped_command_is_answered_with_the_nearest(tmp_path):
    assert "Did you mean 'analyse'?" in command(tmp_path, "analyze", fails=True)
    assert "Did you mean" not in command(tmp_path, "zzz", fails=True)


def test_a_mistyped_option_is_not_buried_under_snakemakes_usage(tmp_path):
    [line] = command(tmp_path, "run", "--coers", 2, fails=True).splitlines()
    assert line.startswith("Error: unrecognized arguments: --coers. `mrin run --help`")


@pytest.mark.parametrize("extra", ["slurm", "cluster"])
def test_a_profile_without_its_extra_names_the_package(extra, tmp_path, monkeypatch):
    from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

    registry = ExecutorPluginRegistry()
    monkeypatch.setattr(registry, "plugins", {name: registry.plugins[name] for name in ("local", "dryrun", "touch")})
    [line] = command(tmp_path, "run", "--profile", extra, fails=True).splitlines()
    [requirement] = project()["optional-dependencies"][extra]
    assert line.endswith(f"pip install {requirement.partition('>=')[0]}")


def test_without_a_clone_the_benchmarks_say_that_they_need_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert launch.snakemake_options(["bench"])[1].targets == ["bench"]
    monkeypatch.setattr(launch, "ROOT", tmp_path)
    for target in "bench", "./results/bench/run.tsv":
        with pytest.raises(InputError, match="in a clone"):
            launch.snakemake_options(["-n", target])
    assert launch.snakemake_options(["-d", "bench"])[1].targets == []


def project():
    return tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def test_the_readme_make_and_conda_name_the_pythons_that_the_package_takes():
    allowed = SpecifierSet(project()["requires-python"])
    minors = [minor for minor in range(8, 30) if f"3.{minor}" in allowed]
    promise = f"Python 3.{minors[0]} to 3.{minors[-1]}"
    assert promise in (ROOT / "README.md").read_text(encoding="utf-8")
    conda = yaml.safe_load((ROOT / "envs/mrin.yaml").read_text())["dependencies"][0]
    assert SpecifierSet(conda.removeprefix("python")) == allowed

    check = re.search(r"-c '(.*version_info.*)'", (ROOT / "Makefile").read_text())[1]
    for minor in minors[0] - 1, minors[0], minors[-1], minors[-1] + 1:
        code = f"import sys; sys.version_info = (3, {minor}, 2); {check}"
        done = subprocess.run([sys.executable, "-S", "-c", code], capture_output=True, text=True)
        assert (done.returncode, promise in done.stderr) == ((0, False) if minor in minors else (1, True))
