import io
import json
from random import Random

import pytest
from click.testing import CliRunner

from mrin.cli.main import main
from mrin.explain.question import file_question
from mrin.logs.folder import find_logs
from mrin.logs.replay import replay_log
from mrin.logs.study import assemble_study
from mrin.settings import Targets
from mrin.simulation.study import simulate_session
from tests.scripts import ai, write_log


@pytest.fixture(scope="module")
def lines():
    log = io.StringIO()
    simulate_session(log, "p", "1", seed=0)
    return log.getvalue().splitlines(keepends=True)


def study_of(folder):
    replays = [(log, replay_log(folder / log.path)) for log in find_logs(folder)]
    return assemble_study("s", replays, test=(), scores=None, rewards=Targets())


def test_each_log_has_its_own_origin(tmp_path, lines):
    (tmp_path / "a-1.txt").write_text("".join(lines[:5]).upper())
    (tmp_path / "b-1.txt").touch()
    assert (study_of(tmp_path).simulated, study_of(tmp_path).is_partly_simulated()) == (True, False)
    write_log(tmp_path / "c-1.txt", ai("Coin at 1, 5"))
    assert [log.simulated for log in study_of(tmp_path).intake] == [True, False, False]
    assert study_of(tmp_path).is_partly_simulated()
    (tmp_path / "a-1.txt").unlink()
    assert not study_of(tmp_path).simulated


def test_the_marker_is_all_that_differs_from_the_releases_log(tmp_path, released_run):
    old = released_run / "results/simulated/tiny/tiny_01/tiny_01-1.txt"
    log = io.StringIO()
    simulate_session(log, "tiny_01", "1", seed=0)
    new = log.getvalue().splitlines()
    assert new.pop(2) == new[0].replace("Study Start", "Simulated by mrin")
    assert new == old.read_text().splitlines()
    (tmp_path / "moved-1.txt").write_bytes(old.read_bytes())
    assert replay_log(tmp_path / "moved-1.txt").simulated


@pytest.mark.parametrize(("first", "digits", "longest"), [(0, 3, 3.6), (1, 5, 3.6), (1, 3, 5), (1, 3, 0.1)])
def test_another_clock_is_not_the_simulators(tmp_path, first, digits, longest):
    rng, times = Random(0), [first]
    for _ in range(200):
        times.append(times[-1] + rng.uniform(0.1, longest))
    (tmp_path / "p-1.txt").write_text("".join(f"Player Turn:  time = {time:.{digits}f}\n" for time in times))
    assert not replay_log(tmp_path / "p-1.txt").simulated


@pytest.mark.parametrize(
    ("name", "marker", "simulated"),
    [
        ("p-1", "Simulated by mrin", True),
        ("old/simulated/s/s_07/s_07-2", "", True),
        ("simulated/s/p_07/p_07-2", "", False),
    ],
)
def test_every_reader_of_a_log_says_its_origin(tmp_path, name, marker, simulated):
    path = write_log(tmp_path / f"{name}.txt", f"{marker}; {ai('Coin at 1, 5')}")
    assert study_of(tmp_path).simulated is simulated
    assert file_question(path, turn=1).simulated is simulated
    assert ("Simulated data" in CliRunner().invoke(main, ["inspect", str(path)]).output) is simulated
    assert ("simulated" in json.loads(CliRunner().invoke(main, ["inspect", "--json", str(path)]).output)) is simulated


def test_real_logs_are_not_simulated(shared_data):
    assert not study_of(shared_data / "morai-maker/logs").simulated
