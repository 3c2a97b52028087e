import shutil

import pytest

from tests.workflow.inline import run_inline
from tests.workflow.studies import write_study


@pytest.fixture(scope="package")
def original(tmp_path_factory):
    """A finished run on a small study of ordinary log files."""
    folder = write_study(tmp_path_factory.mktemp("study"))
    run_inline(folder)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    """A copy of it, in which files are no longer linked."""
    return shutil.copytree(original, tmp_path / "a {copy}")
