"""Sessions that release 0.1 recorded, with the run that it made."""

import json
import shutil

from mrin.levels.level import Object
from mrin.logs.events import read_events
from mrin.logs.records import Receipt, Resumed
from mrin.logs.replay import replay_log
from tests.running import released_python
from tests.serve.clients import FLOOR, Designer, read_records, server_process

COIN = Object("Coin", 90, 9)
RECORD = """
import json, sys
sys.path.insert(0, sys.argv[1])
from tests.serve.clients import FLOOR, Designer, server_process

sessions = {}
with server_process("results", "sessions") as server:
    for name in "Ann", "Cut", "Done":
        designer = Designer(server.page, name)
        designer.edit("add", FLOOR)
        first = designer.end_turn(1)
        designer.call("keep", turn=1, addition=0)
        designer.edit("remove", first[1:2])
        designer.end_turn(2)
        answers = designer.call("explain", turn=1, addition=0)
        view = designer.call("finish" if name == "Done" else "view")
        sessions[name] = {"key": designer.key, "view": view, "answers": answers}
print(json.dumps(sessions))
"""


def test_a_released_session_opens_whole_and_goes_on(release_1, released_run, tmp_path):
    shutil.copytree(released_run / "results", tmp_path / "results")
    sessions = json.loads(released_python(release_1, tmp_path, "-c", RECORD, release_1))
    logs = tmp_path / "sessions"
    cut = logs / "Cut" / "Cut-1.txt"  # as a full disk leaves it, within the agent's turn
    cut.write_text(cut.read_text().rpartition("Player Turn")[0] + "Added Coin at 1")
    before = {path: path.read_bytes() for path in logs.glob("*/*.*")}

    with server_process(tmp_path / "results", logs, "--show", "nothing") as server:
        designers = {name: Designer(server.page, key=old["key"]) for name, old in sessions.items()}
        for name, old in sessions.items():
            view = designers[name].view()
            for turn in view["turns"]:  # each addition was explained alone, so it stays alone
                assert turn.pop("groups") == [[index] for index in range(len(turn["additions"]))]
            added = {"deleted": [], "cleared": [], "played": 2, "question": None, "stuck": None}
            assert view | {"next": 3} == old["view"] | {"refusals": [], "start": 0} | added
            answers = designers[name].call("explain", turn=1, addition=0)
            for answer, then in zip(answers, old["answers"], strict=True):
                assert all(a.items() >= b.items() for a, b in zip(answer["teachers"], then["teachers"], strict=True))
            assert answers[0]["strengths"][0] == {"word": "", "percent": "100%", "of": "of the strongest turn’s pull"}
        assert [path for path, content in before.items() if path.read_bytes() != content] == [cut]

        for name in "Ann", "Cut":
            designers[name].edit("add", [COIN])
            third = designers[name].end_turn()
            designers[name].act("finish")
            log = logs / name / f"{name}-1.txt"
            [level] = replay_log(log).levels
            earlier = [[Object(*each) for each in turn["additions"]] for turn in sessions[name]["view"]["turns"]]
            assert [turn.additions for turn in level.turns] == [*earlier, third]
            assert level.objects == [*FLOOR, earlier[0][0], *earlier[0][2:], *earlier[1], COIN, *third]
            records = read_records(log.with_suffix(".jsonl"))
            assert (records[0].format_version, records[-4]) == (1, Resumed(3, records[-4].mrin_version))
            old_times = [each.time for each in records[:-4] if isinstance(each, Receipt) and each.time]
            assert max(old_times) < records[-3].time < read_events(log)[0][-1].time
    assert all(path.read_bytes().startswith(content) for path, content in before.items())
