"""A session goes on with the agent that it began with, wherever a later run has put that agent."""

import asyncio
import json
import shutil
import subprocess
import sys
import threading
from contextlib import chdir

import pytest

from mrin.agent.action import act
from mrin.errors import InputError
from mrin.finished import FinishedRun
from mrin.layout import EARLIER, STORE
from mrin.levels.level import Level
from mrin.logs.replay import replay_log
from mrin.serve import runs
from mrin.serve.conditions import Allocation
from mrin.serve.folder import SessionFolder
from mrin.serve.live import LiveRun
from mrin.serve.open_sessions import folders_in_use, noted
from tests.running import released_python
from tests.serve.clients import FLOOR, Designer, read_records, server_process
from tests.serve.scripted import Client
from tests.workflow.inline import command, run_inline

NETWORK = """
from pathlib import Path

import keras

Path("ran").touch()

def build():
    hidden = keras.layers.Conv2D(4, 3, padding="same", activation="relu")
    return keras.Sequential([hidden, {middle} keras.layers.Conv2D(32, 1)])
"""
CONFIG = """
agent: local
local: {network: net.py:build, epochs: 1}
runs: []
studies: [{name: tiny, simulate: {participants: 2}, test: 0.5}]
"""
RECORD = """
import json, sys
sys.path.insert(0, sys.argv[1])
from tests.serve.clients import FLOOR, Designer, server_process

with server_process("results", "sessions") as server:
    ann, twin = Designer(server.page, "Ann"), Designer(server.page, "Twin")
    for designer in ann, twin:
        designer.edit("add", FLOOR)
        designer.end_turn(*map(int, sys.argv[2:]))
    second = twin.end_turn(*(int(each) + 1 for each in sys.argv[2:]))
    twin.call("finish") if sys.argv[2:] else twin.act("finish")
    print(json.dumps([ann.key, ann.call("explain", turn=1, addition=0), second]))
"""
GONE = "the agent that this session began with is no longer on the server; you can still edit, and press Finish"


def write_project(folder, middle=""):
    (folder / "net.py").write_text(NETWORK.format(middle=middle))
    (folder / "config.yaml").write_text(CONFIG)


@pytest.fixture(scope="module")
def local_results(tmp_path_factory):
    """Those of another agent than the paper's in `results`."""
    folder = tmp_path_factory.mktemp("local")
    write_project(folder)
    run_inline(folder, "explain")
    return folder / "results"


@pytest.fixture(scope="module")
def local_run(local_results):
    return LiveRun(FinishedRun.open(local_results))


def put(run, folder):
    return shutil.copytree(run, folder, ignore=shutil.ignore_patterns(STORE), dirs_exist_ok=True)


@pytest.fixture
def root(results, tmp_path):
    """Results beside `logs`, whose current agent is the paper's."""
    return put(results.root, tmp_path / "results")


def begin(run, logs, name="Ann", *, learn=False):
    client = Client(SessionFolder(logs, run, Allocation(learn=learn)), name)
    client.act("edit", by="paint", add=FLOOR)
    client.end_turn()
    return client


def restart(client, logs, root):
    client.session = SessionFolder(logs, LiveRun(FinishedRun.open(root)), Allocation()).find(client.key)


@pytest.mark.parametrize("place", [f"{EARLIER}/1", f"{EARLIER}/1/runs/local", f"{EARLIER}/1/next", "runs/local"])
def test_turns_and_explanations_are_those_of_its_own_agent(local_results, local_run, root, logs, place):
    ann, unbroken = begin(local_run, logs, learn=True), begin(local_run, logs / "elsewhere", learn=True)
    put(root, root / EARLIER / "2")
    put(local_results, root / place)
    assert folders_in_use(root) == {root / place}

    restart(ann, logs, root)
    assert ann.end_turn() == unbroken.end_turn()
    for turn in 1, 2:
        assert asyncio.run(ann.session.explain(turn, 0)) == asyncio.run(unbroken.session.explain(turn, 0))
    ann.leave()
    assert folders_in_use(root) == set()


def test_a_server_that_is_given_a_named_runs_folder_looks_in_its_results(local_results, local_run, results, root, logs):
    ann = begin(local_run, logs)
    put(local_results, root / EARLIER / "1")
    restart(ann, logs, put(results.root, root / "runs/named"))
    assert ann.end_turn()["additions"]


def test_a_running_server_keeps_its_agent_through_a_publication(local_results, results, tmp_path):
    root = put(local_results, tmp_path / "results")
    with server_process(root, tmp_path / "trial") as server:
        earlier = put(local_results, root / EARLIER / "1")
        for path in set(root.iterdir()) - {root / STORE}:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        put(results.root, root)
        assert folders_in_use(root) == {earlier}  # though no session has begun yet
        ann = Designer(server.page)
        ann.edit("add", FLOOR)
        assert ann.end_turn()
        explanation = ann.call("explain", turn=1, addition=0)
    assert folders_in_use(root) == {earlier}
    with server_process(root, tmp_path / "trial") as server:
        ann.page = server.page
        assert ann.call("explain", turn=1, addition=0) == explanation and ann.end_turn()
        Designer(server.page, "Bo")
        ann.act("finish")
    assert len({read_records(path)[0].run for path in tmp_path.glob("trial/*/*.jsonl")}) == 2
    assert folders_in_use(root) == {root}


def test_without_its_agent_a_session_can_still_be_edited_and_finished(local_run, logs, serve):
    key = begin(local_run, logs).key
    with serve() as server:
        ann = Designer(server.page, key=key)
        view = ann.act("endturn")
        assert (view["refusals"], len(view["turns"])) == ([GONE], 1)
        with pytest.raises(OSError, match="400") as refused:
            ann.call("explain", turn=1, addition=0)
        with refused.value as response:
            assert response.read().decode() == GONE
        assert ann.edit("remove", FLOOR[:1])["refusals"] == [] and ann.act("finish")["finished"]
    replay = replay_log(logs / "Ann/Ann-1.txt")
    assert (replay.status, replay.turns, replay.warnings) == ("closed", 1, [])


def test_a_damaged_or_unfinished_copy_is_passed_over(local_results, local_run, root, logs):
    ann = begin(local_run, logs)
    whole, damaged, lacking = (put(local_results, root / EARLIER / name) for name in "123")
    (lacking / "training/influence.h5").unlink()
    (damaged / "studies/tiny.json").write_text("something else")
    assert folders_in_use(root) == {whole}
    restart(ann, logs, root)
    assert ann.end_turn()["additions"]


def test_other_runs_are_loaded_once_off_the_loop_and_only_a_few_stay(live_run, monkeypatch):
    read = []

    def load(_, fingerprint):
        assert threading.current_thread() is not threading.main_thread()
        read.append(fingerprint)
        return fingerprint

    async def ask():
        found = runs.LiveRuns(live_run)
        assert await asyncio.gather(*map(found.find, ["a", "a", live_run.fingerprint])) == ["a", "a", live_run]
        assert [await found.find(each) for each in "bacab"] == list("bacab")

    monkeypatch.setattr(runs.LiveRuns, "_read", load)
    asyncio.run(ask())
    assert read == list("abcb")


def test_other_folders_of_sessions_are_known_also_after_a_move(local_results, local_run, tmp_path):
    root = put(local_results, tmp_path / "project/results")
    begin(local_run, logs := tmp_path / "project/pilot")
    assert folders_in_use(root) == set()
    with noted(root, logs, local_run.fingerprint):
        pass
    moved = root.parent.rename(tmp_path / "moved")
    assert folders_in_use(moved / "results") == {moved / "results"}
    shutil.rmtree(moved / "pilot/.keys")  # so that no link leads to it any more
    assert folders_in_use(moved / "results") == set()


def test_a_server_needs_no_room_in_the_results(tmp_path):
    (tmp_path / STORE).touch()
    with noted(tmp_path, tmp_path / "pilot", "agent"):
        assert folders_in_use(tmp_path) == set()


def test_asking_what_is_in_use_loads_no_heavy_library(local_results, local_run, tmp_path, logs):
    put(local_results, tmp_path / "results")
    code = "import sys, pathlib; from mrin.serve.open_sessions import folders_in_use as used; "
    code += "print(*used(pathlib.Path('results')), *{'numpy', 'scipy', 'tensorflow', 'aiohttp'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split() == []
    begin(local_run, logs)
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split() == [
        "results",
        "numpy",
    ]


def goes_on(recorded, current, folder, *options, samples=False):
    """Replace the results that a release's session was `recorded` with, and finish that session.

    An agent that `samples` its turns makes other ones than its release did.
    """
    key, answers, second = json.loads(recorded)
    old = (folder / "results").rename(folder / "old")
    root = put(current, folder / "results")
    earlier = put(old, root / EARLIER / "1")
    assert folders_in_use(root) == {earlier}
    with server_process(root, folder / "sessions", *options) as server:
        ann = Designer(server.page, key=key)
        for answer, then in zip(ann.call("explain", turn=1, addition=0), answers, strict=True):
            assert all(a.items() >= b.items() for a, b in zip(answer["teachers"], then["teachers"], strict=True))
        level, start = Level(ann.level()), ann.view()["start"]
        if samples:
            own = FinishedRun.open(old, network="net.py:build")
            second = [list(each.object) for each in act(own.agent, level, start, own.settings.suggestions).suggestions]
        assert list(map(list, ann.end_turn())) == second != []
        assert ann.act("finish")["finished"]
    assert folders_in_use(root) == set()


def test_a_session_of_format_1_goes_on(release_1, released_run, local_results, tmp_path):
    shutil.copytree(released_run / "results", tmp_path / "results")
    goes_on(released_python(release_1, tmp_path, "-c", RECORD, release_1, 1), local_results, tmp_path)


def test_format_2_with_custom_code_opens_only_with_a_named_file_and_goes_on(release_2, local_results, tmp_path):
    write_project(tmp_path, "keras.layers.BatchNormalization(), keras.layers.Lambda(lambda x: -x),")
    released_python(release_2, tmp_path, "-m", "mrin", "run", "explain")
    recorded = released_python(release_2, tmp_path, "-c", RECORD, release_2)
    (tmp_path / "ran").unlink()
    (tmp_path / "level.csv").write_text("100,15\nGround,0,0,1,1\n")
    asking = "explain", "level.csv", "--out", "why.svg"
    for arguments in asking, ("export", "a.keras"), ("serve", "--port", 0, "--editor-port", 0):
        assert "--network my_net.py:build" in command(tmp_path, *arguments, fails=True)
    assert not (tmp_path / "ran").exists()  # though both the run and this folder's config name the file
    assert "there is no file other.py" in command(tmp_path, *asking, "--network", "other.py", fails=True)
    assert "as in my_net.py:build" in command(tmp_path, *asking, "--network", "net", fails=True)
    assert "Wrote why.svg" in command(tmp_path, *asking, "--network", "net.py")
    assert "Wrote a.keras" in command(tmp_path, "export", "a.keras", "--network", "net.py:build")

    root = put(local_results, tmp_path / "unnamed")
    put(tmp_path / "results", root / EARLIER / "1")
    agent = read_records(tmp_path / "sessions/Ann/Ann-1.jsonl")[0].run
    with pytest.raises(InputError, match="began with cannot be loaded"):
        asyncio.run(runs.LiveRuns(LiveRun(FinishedRun.open(root))).find(agent))
    with chdir(tmp_path):  # where the file leaves its mark
        goes_on(recorded, local_results, tmp_path, "--network", "net.py", samples=True)
