"""Locks, clusters and disks that are not as one would wish."""

import errno
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace
from snakemake.utils import available_cpu_count

from mrin.agent.checkpoint import sole_use
from mrin.console import launch
from mrin.console.launch import snakemake_options
from mrin.errors import InputError
from mrin.files import write_json
from mrin.paths import PACKAGE
from mrin.store.jobs import LARGE_BYTES, duplicate
from mrin.wiring import locks
from mrin.wiring.clusters import prepare_cluster, slurm_status
from mrin.wiring.resources import shared_threads
from tests.workflow.inline import command


def failing(number):
    def call(*_, **__):
        raise OSError(number, "as this file system says")

    return call


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check_the_folder(arguments):
    launch.check_the_folder(snakemake_options(arguments)[1])


def locked_by(owner):
    lock = Path(".snakemake/locks/0.output.lock")
    lock.parent.mkdir(parents=True)
    lock.touch()
    if owner:
        write_json(Path(".snakemake/owners/other.json"), owner)
    return lock


def test_a_dead_owners_lock_is_cleared():
    lock = locked_by(replace(locks.Owner.this(), began=0.0))  # its process id has gone to this process
    check_the_folder([])
    assert not lock.exists()


@pytest.mark.parametrize("elsewhere", [{"host": "node7"}, {"processes": 1}])
def test_another_hosts_lock_is_never_cleared(elsewhere):
    lock = locked_by(replace(locks.Owner.this(), process=2**22 + 1, **elsewhere))
    with pytest.raises(InputError, match=r"has locked this folder\. If it has ended, use: mrin run --unlock"):
        check_the_folder([])
    check_the_folder(["--unlock"])
    assert lock.exists()
    lock.unlink()  # as --unlock does
    assert locks.rival() is None


def test_a_lock_of_nobody_known_is_left_to_snakemake():
    lock = locked_by(None)
    check_the_folder([])
    assert lock.exists()


def test_a_file_system_without_locks_or_links(tmp_path, monkeypatch):
    monkeypatch.setattr("fcntl.flock", failing(errno.ENOLCK))
    monkeypatch.setattr("os.link", failing(errno.EPERM))
    with sole_use(tmp_path / "work"):
        (tmp_path / "a.h5").write_bytes(b"x" * LARGE_BYTES)
        duplicate(tmp_path / "a.h5", tmp_path / "b")
    assert (tmp_path / "b").read_bytes() == b"x" * LARGE_BYTES


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_disk_is_named_before_snakemake_meets_it(monkeypatch, number):
    monkeypatch.setattr("tempfile.TemporaryFile", failing(number))
    with pytest.raises(InputError, match=r"\.snakemake: nothing can be written here"):
        check_the_folder([])


def test_the_kernel_is_compiled_where_no_cache_can_be_written():
    code = "import numba.core.caching as c; c.CacheImpl._locator_classes = []; "
    code += "import runpy, sys; runpy.run_path(sys.argv[1])"
    assert subprocess.run([sys.executable, "-c", code, PACKAGE / "agent/paper/kernel.py"]).returncode == 0


def test_a_users_own_profile_wins(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert snakemake_options(["--profile", "cluster"])[1].jobs == 50
    (tmp_path / "snakemake/cluster").mkdir(parents=True)
    (tmp_path / "snakemake/cluster/config.yaml").write_text("jobs: 3")
    assert snakemake_options(["--profile=cluster"])[1].jobs == 3


def test_profiles_add_up_as_in_snakemake(tmp_path, monkeypatch):
    def options(*arguments):
        found = snakemake_options(arguments)[1]
        return found.executor, found.cores, found.jobs

    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/config.yaml").write_text("cores: 1")
    assert options("--profile", "cluster", "--profile", "mine") == ("cluster-generic", 1, 50)
    assert options("--profile=mine", "--profile", "cluster") == ("cluster-generic", 8, 50)
    assert options() == (None, available_cpu_count(), None)
    assert options("-j", "1") == (None, None, 1)
    assert snakemake_options([])[1].max_jobs_per_timespan is None
    (tmp_path / "mine/config.yaml").write_text("cores: 1\nmax-jobs-per-timespan: 3/1s")
    assert snakemake_options(["--profile", "mine"])[1].max_jobs_per_timespan.max_jobs == 3
    monkeypatch.setenv("SNAKEMAKE_PROFILE", "mine")
    assert (options(), options("--cores", "3")) == ((None, 1, None), (None, 3, None))
    monkeypatch.setenv("SNAKEMAKE_PROFILE", "cluster")
    assert options() == ("cluster-generic", 8, 50)


def test_a_space_in_pythons_path_is_named_as_the_cause(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/My Env/bin/python")
    with pytest.raises(InputError, match=r"/My Env/bin/python: .* has a space"):
        prepare_cluster("slurm", None)


def test_sbatch_gets_its_status_and_cancel_commands_and_others_are_told(capsys):
    for submit, known in ("sbatch --parsable -c {threads}", True), ("qsub -V", False):
        settings = SimpleNamespace(submit_cmd=submit, status_cmd=None, cancel_cmd=None)
        prepare_cluster("cluster-generic", settings)
        assert (bool(settings.status_cmd), settings.cancel_cmd == "scancel") == (known, known)
        assert capsys.readouterr().err.count("This scheduler needs") == 2 * (not known)


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("echo PENDING", "running"),
        ("echo COMPLETED", "success"),
        ("echo OUT_OF_MEMORY", "failed"),
        ("echo CANCELLED", "failed"),
        ("echo 'Invalid job id specified' >&2; exit 1", "success"),
        ("echo 'Unable to contact slurm controller' >&2; exit 1", "running"),
    ],
)
def test_slurms_states(tmp_path, monkeypatch, script, status):
    (tmp_path / "squeue").write_text(f"#!/bin/sh\n{script}")
    (tmp_path / "squeue").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert slurm_status("12;cluster") == status


def test_trainings_share_the_cores_as_far_as_memory_allows(monkeypatch):
    monkeypatch.setattr("mrin.wiring.resources.spare_memory", lambda: 10e9)
    assert [shared_threads(8, count, 1000) for count in (1, 2, 20)] == [8, 4, 1]
    assert shared_threads(8, 20, 6000) == 8
    assert [shared_threads(cores, 1, 1000, others=1) for cores in (1, 2, 4)] == [1, 1, 3]


@pytest.mark.parametrize(("cores", "threads"), [(2, 1), (4, 3)])
def test_the_local_agent_trains_on_one_core_beside_the_papers(tmp_path, cores, threads):
    (tmp_path / "config.yaml").write_text("studies: [{name: a, simulate: {participants: 1}, test: 0}]")
    said = command(tmp_path, "run", "train", "-np", "--cores", cores)
    found = re.findall(r"--threads (\d) --output results/.store/train/(\w+)", said)
    assert sorted(found) == [("1", "local"), (str(threads), "main")]
    assert not re.search(r"input: .*train/main-.*\n *output: results/.store/train/local", said)
