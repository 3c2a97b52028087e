"""Finished work stays until the user has it deleted, and a run says what it has moved."""

import re
import shutil
import zipfile

import pytest

from mrin.errors import InputError
from mrin.layout import earlier_results
from mrin.store.digests import file_digest
from mrin.store.jobs import LARGE_BYTES, Checksum
from tests.workflow.inline import command, planned, run_inline, snapshot
from tests.workflow.studies import edit

ONE_OFF = ["training.epochs=1"]


def stored(folder, step):
    return len(list(folder.glob(f"results/.store/{step}/*/.made.json")))


def earlier(folder):
    return earlier_results(folder / "results")


def scoring(count):
    return [f"evaluation.random_levels={count}"]


@pytest.fixture(scope="module")
def with_tables(original, tmp_path_factory):
    folder = shutil.copytree(original, tmp_path_factory.mktemp("tables") / "copy")
    edit(folder / "config.yaml", "runs:", "faithfulness: {halves: 3, repeats: 0}\nruns:")
    assert run_inline(folder, "lds")["report"] == 1
    return folder


@pytest.fixture
def tested(with_tables, tmp_path):
    return shutil.copytree(with_tables, tmp_path / "copy")


def test_the_tables_come_back_with_their_settings_however_many_runs_lie_between(with_tables, tested):
    said = run_inline(tested, config=ONE_OFF).said
    assert "Moved out of results: the agent, the explanations, the scores, the faithfulness tables." in said
    assert "run again with the earlier settings (training.epochs=2)" in said
    assert "faithfulness/lds.tsv" not in snapshot(tested)
    for count in range(2, 6):
        run_inline(tested, config=[*ONE_OFF, *scoring(count)])
    assert run_inline(tested) == {"publish": 1}
    assert snapshot(tested) == snapshot(with_tables)


def test_that_holds_even_if_the_store_had_been_deleted(with_tables, tested):
    shutil.rmtree(tested / "results/.store")
    run_inline(tested, config=ONE_OFF)
    assert run_inline(tested) == {"publish": 1}
    assert snapshot(tested) == snapshot(with_tables)


def test_what_was_moved_opens_as_it_was_with_its_pictures_and_steps_by_hand(tested):
    before = command(tested, "explain", "0215-1_t01").partition("Wrote")[0]
    command(tested, "sprite-importance")
    whole = snapshot(tested)
    place = re.search(r"add: --results (\S+)", run_inline(tested, config=ONE_OFF).said)[1]
    assert {name: (tested / place / name).read_bytes() for name in whole} == whole
    assert command(tested, "explain", "0215-1_t01", "--results", place).startswith(before)


def test_adding_a_table_moves_nothing(with_tables):
    assert earlier(with_tables) == []


def test_a_run_that_leaves_the_config_is_named(folder):
    (folder / "more.yaml").write_text("runs: [{name: precious, evaluation: {resamples: 500}}]")
    run_inline(folder, "--configfile", "more.yaml")
    assert "The run precious is no longer in the config" in run_inline(folder).said
    assert not (folder / "results/runs/precious").exists()
    assert "Wrote" in command(folder, "explain", "0215-1_t01", "--results", earlier(folder)[0], "--run", "precious")


@pytest.mark.parametrize("keep", [[], ["keep_earlier=1"]])
def test_runs_that_are_stopped_evict_nothing(original, folder, keep):
    run_inline(folder, config=[*scoring(2), *keep])
    for count, step in (3, "publish"), (4, "report"), (5, "evaluate"):
        with pytest.raises(InputError):
            run_inline(folder, config=[*scoring(count), *keep], failing=step)
    assert run_inline(folder, config=keep) == {"publish": 1}
    assert snapshot(folder) == snapshot(original)


def test_keep_earlier_bounds_the_store_and_says_so(folder):
    for count in range(2, 6):
        said = run_inline(folder, config=[*scoring(count), "keep_earlier=2"]).said
    assert "Deleted 1 earlier set of results, since keep_earlier is 2." in said
    assert (len(earlier(folder)), stored(folder, "evaluate"), len(list(folder.glob("results/logs/evaluate/*")))) == (
        2,
        3,
        3,
    )
    assert planned(folder, config=scoring(3)) == {}
    said = run_inline(folder, config=["keep_earlier=0"]).said
    assert (earlier(folder), stored(folder, "evaluate"), "--results" in said) == ([], 1, False)


def test_clean_lists_asks_and_frees_what_it_says(tested, monkeypatch):
    def size():
        return sum(
            {
                (each := path.stat()).st_ino: each.st_size for path in tested.glob("results/**/*") if path.is_file()
            }.values()
        )

    assert "The outputs of 1 other job (report)" in command(tested, "clean", "--yes")  # the one without the table
    monkeypatch.setattr("mrin.wiring.tidying._MUCH", 1e6)
    assert "`mrin clean` would free" in run_inline(tested, config=ONE_OFF).said
    now, before = snapshot(tested), size()
    listed = command(tested, "clean", typed="n")
    assert re.search(r"\d+ MB  Earlier results, replaced at .* \(main, with faithfulness tables\)", listed)
    assert "Aborted" in command(tested, "clean", fails=True)  # with nobody to answer
    assert size() == before
    freed = re.search(r"Freed (\d+) MB", command(tested, "clean", typed="y"))[1]
    assert int(freed) == pytest.approx((before - size()) / 1e6, abs=1)
    assert (snapshot(tested), earlier(tested), stored(tested, "train"), stored(tested, "retrain")) == (now, [], 1, 0)
    assert run_inline(tested, config=ONE_OFF) == {}
    assert "train" in planned(tested)


def test_clean_leaves_the_users_files_and_the_work_of_a_run_that_was_stopped(folder):
    run_inline(folder, config=scoring(2))
    own = [
        earlier(folder)[0] / "notes.txt",
        earlier(folder)[0] / "evaluation/summary.tsv",
        folder / "results/logs/a/b.log",
    ]
    for path in own:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    with pytest.raises(InputError):
        run_inline(folder, config=ONE_OFF, failing="evaluate")
    command(folder, "clean", "--yes")
    assert [path.read_text() for path in own] == ["mine"] * 3
    assert planned(folder, config=ONE_OFF).keys() == {"evaluate", "compare", "report"}
    assert "all of it is in use" in command(folder, "clean")


def test_what_a_live_session_needs_outlasts_clean_and_keep_earlier(folder, monkeypatch):
    run_inline(folder, config=ONE_OFF)
    needed = set(earlier(folder))
    for module in "wiring.tidying", "cli.clean":
        monkeypatch.setattr(f"mrin.{module}.folders_in_use", lambda _: needed)
    run_inline(folder, config=[*ONE_OFF, *scoring(2), "keep_earlier=0"])
    command(folder, "clean", "--yes")
    assert set(earlier(folder)) == needed


def test_the_results_can_be_packed_by_zipfile(folder, tmp_path):
    run_inline(folder, config=scoring(2))
    run_inline(folder, config=scoring(2))
    zipfile.main(["-c", str(tmp_path / "all.zip"), str(folder / "results")])
    assert "results/report.html" in zipfile.ZipFile(tmp_path / "all.zip").namelist()


def test_a_large_file_is_read_again_only_after_a_write(tmp_path, monkeypatch):
    path, reads = tmp_path / "large.h5", []
    path.write_bytes(bytes(LARGE_BYTES))
    checksum, written = Checksum.of(path), path.stat().st_mtime
    monkeypatch.setattr("mrin.store.jobs.file_digest", lambda path: reads.append(path) or file_digest(path))
    assert checksum.matches(path) and checksum.matches(path)
    if path.stat().st_mtime_ns % 1000 == 0:
        pytest.skip("this file system's dates have no nanoseconds")
    assert (len(reads), 0 <= written - path.stat().st_mtime < 1) == (1, True)
    with path.open("r+b") as file:
        file.write(b"x")
    assert not checksum.matches(path)
