import compileall
import fcntl
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

from tests.firefox import firefox  # noqa: F401
from tests.running import RELEASED_CONFIG, TINY_CONFIG, chromium, mrin, released_python

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def made_once(tmp_path_factory, name, make):
    """A folder that `make` fills. Workers that run tests side by side share it, and the first to ask makes it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with folder.with_suffix(".lock").open("a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.fstat(lock.fileno()).st_size:
            shutil.rmtree(folder, ignore_errors=True)  # what another worker's failure left
            folder.mkdir()
            make(folder)
            lock.write("made")
    return folder


@pytest.fixture(scope="session")
def shared_data():
    """Real logs and levels, which may not be committed."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real logs and levels in ../shared/data are absent")
    return folder


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """A folder with a config.yaml and the results of a tiny simulated study. Copy it before changing it."""

    def make(folder):
        (folder / "config.yaml").write_text(TINY_CONFIG)
        (folder / "output.txt").write_text(mrin(folder, "run").stdout)

    return made_once(tmp_path_factory, "finished run", make)


def checked_out(commit, folder):
    """The source of a release, for `released_python`."""
    archive = subprocess.run(["git", "-C", Path(__file__).parents[1], "archive", commit], capture_output=True)
    if archive.returncode:
        pytest.skip("the release's commit is not in this copy's git history")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    compileall.compile_dir(folder / "workflow", quiet=1)  # or each of its jobs might do so anew
    return folder


@pytest.fixture(scope="session")
def release_1(tmp_path_factory):
    """The release that wrote format 1."""
    return checked_out("6bbc566", tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def release_2(tmp_path_factory):
    """The release that wrote format 2."""
    return checked_out("84147fa", tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def released_run(release_1, tmp_path_factory):
    """As `finished_run`, but made by that release. Copy it before changing it."""

    def make(folder):
        (folder / "config.yaml").write_text(RELEASED_CONFIG)
        released_python(release_1, folder, "-m", "mrin", "run")
        (folder / "config.yaml").write_text(TINY_CONFIG)

    return made_once(tmp_path_factory, "released run", make)


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened
