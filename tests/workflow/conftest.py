import gc
import shutil
import sys
from collections import defaultdict
from importlib import import_module
from unittest import mock

import pytest

from mrin.store.folders import Store, in_store
from tests.workflow import inline
from tests.workflow.studies import write_study


@pytest.fixture(scope="package")
def traced_run(tmp_path_factory):
    """`original`, and for the modules that each of its jobs names, the files whose code ran in it."""
    folder, run_job, ran = write_study(tmp_path_factory.mktemp("study")), inline.run_job, defaultdict(set)

    def traced(words):
        if "--output" not in words:
            return run_job(words)
        modules = Store().spec(in_store(words[-1])[1]).job.modules
        note, before = ran[tuple(modules)].add, sys.gettrace()
        sys.settrace(lambda frame, *_: note(frame.f_code.co_filename))
        try:
            return run_job(words)
        finally:
            sys.settrace(before)

    import_module("mrin.upgrade")  # it imports what it compares an agent of 0.1 by, and computes no result
    gc.collect()  # or what earlier tests left might be closed during a job
    with inline.in_this_process(), mock.patch.object(inline, "run_job", traced):  # the first imports the agents
        inline.run_inline(folder)
    return folder, ran


@pytest.fixture(scope="package")
def original(traced_run):
    """A finished run on a small study of ordinary log files."""
    return traced_run[0]


@pytest.fixture
def folder(original, tmp_path):
    """A copy of it, in which files are no longer linked."""
    return shutil.copytree(original, tmp_path / "a {copy}")
