import errno
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.request import Request

import pytest

from mrin.levels.level import Level, Object
from mrin.logs.folder import find_logs
from mrin.logs.replay import current_level, replay_log
from mrin.logs.study import read_study
from mrin.logs.writer import LoggedEditor
from mrin.serve import folder, session
from mrin.serve.records import Opened, read_records
from tests.serve.clients import DIRECT, FLOOR, Designer, post

COIN = Object("Coin", 90, 9)


def refusal(action, *arguments, **options):
    with pytest.raises(HTTPError) as caught:
        action(*arguments, **options)
    with caught.value as response:
        return f"{response.code} {response.read().decode()}"


def after_a_turn(server, name="Ann"):
    designer = Designer(server.page, name)
    designer.edit("add", FLOOR)
    return designer, designer.end_turn(1)


def test_a_turn_and_its_explanations_are_the_explainers(server, explainer, results):
    designer, additions = after_a_turn(server)
    action = explainer.act(Level(FLOOR), 0)
    assert additions == [each.object for each in action.suggestions]
    answers = designer.call("explain", turn=1, addition=len(additions) - 1)
    expected = {method: explainer.answers(method, action, [additions[-1:]])[0] for method in ("influence", "mrin")}
    assert [answer["method"] for answer in answers] == list(expected)
    levels = read_study(results.study("tiny")).levels
    for answer in answers:
        sources = expected[answer["method"]].instances
        assert [each["instance"] for each in answer["teachers"]] == [each.instance for each in sources]
        assert [Object(*each) for each in answer["teachers"][0]["objects"]] == levels[sources[0].level].objects


def test_a_study_sends_one_unnamed_teacher_and_records_the_condition(serve, logs, explainer):
    pages, views, answers = set(), [], {}
    for show in "both", "influence", "mrin", "random", "nothing":
        with serve(show) as server, DIRECT.open(server.page) as page:
            designer, _ = after_a_turn(server, "p")
            pages.add(page.read())
            views.append(designer.call("view"))
            answers[show] = designer.call("explain", turn=1, addition=0)
        assert read_records(logs / "p" / f"{views[-1].pop('name')}.jsonl")[0].condition == show
    assert len(pages) == 1
    assert views[1] == views[2] == views[3] == views[4] | {"explained": True}
    for both in answers["both"]:
        assert answers[both["method"]] == [{"teachers": both["teachers"][:1]}]
    assert answers["nothing"] == []
    [[drawn]] = answers["random"][0].values()
    assert drawn.keys() == answers["mrin"][0]["teachers"][0].keys()
    assert drawn["instance"] in explainer.teachers.ids
    assert isinstance(read_records(logs / "p" / "p-4.jsonl")[-1], Opened)
    assert [log.id for log in find_logs(logs)] == [f"p-{n}" for n in range(1, 6)]


def test_a_session_goes_on_after_a_restart_under_its_own_condition(serve, logs):
    with serve("influence") as server:
        designer, first = after_a_turn(server)
        designer.call("keep", turn=1, addition=0)
        before = designer.edit("remove", first), designer.call("explain", turn=1, addition=0)
    with serve("nothing") as server:
        designer.page = server.page
        assert (designer.call("view"), designer.call("explain", turn=1, addition=0)) == before
        second = designer.end_turn(2)
        assert second == designer.end_turn(2)  # a double click
        assert second and not set(second) & set(first)
        designer.call("finish")
        assert "finished" in refusal(designer.edit, "add", [COIN])
    replay = replay_log(logs / "Ann" / "Ann-1.txt")
    assert (replay.status, replay.turns, replay.warnings) == ("closed", 2, [])
    assert replay.levels[0].objects == FLOOR + second


def test_another_agent_does_not_take_over_a_session(serve, live_run, monkeypatch):
    with serve() as server:
        designer = Designer(server.page)
    monkeypatch.setattr(live_run, "fingerprint", "retrained")
    with serve() as server:
        designer.page = server.page
        assert "began with another agent" in refusal(designer.level)


def test_a_log_cut_within_the_agents_turn_is_carried_on(serve, logs):
    with serve() as server:
        designer, additions = after_a_turn(server)
    log = logs / "Ann" / "Ann-1.txt"
    cut = log.read_text().rpartition("Player Turn")[0] + "Added Coin at 1"
    log.write_text(cut)
    with serve() as server:
        designer.page = server.page
        designer.edit("add", [COIN])
    assert log.read_text().startswith(cut)
    [level] = replay_log(log).levels
    assert (level.turns[0].additions, level.objects) == (additions, [*FLOOR, *additions, COIN])


def test_an_edit_that_could_not_be_saved_is_saved_when_sent_again(server, logs, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    designer = Designer(server.page)
    with monkeypatch.context() as patch:
        patch.setattr(LoggedEditor, "_write", full)
        assert refusal(designer.edit, "add", [COIN]) == "503 the server cannot save: No space left on device"
    designer.edit("add", [COIN])
    assert list(current_level(logs / "Ann" / "Ann-1.txt")) == [COIN]


def test_the_editors_rules_hold_and_clear_starts_afresh(server):
    designer, first = after_a_turn(server)
    assert designer.call("clear")["turns"] == []
    pipe, hill = Object("Pipe", 5, 5), Object("Hill", 5, 5)
    designer.edit("add", [pipe, hill, Object("Coin", 6, 6), Object("Castle", 96, 0), Object("Flag", 0, 5)])
    assert designer.level() == [pipe, hill]
    designer.edit("remove", [pipe, hill, COIN])
    designer.edit("add", FLOOR)
    assert designer.end_turn(2) == first


def test_designers_of_one_name_get_their_own_logs_and_levels(server, logs):
    (logs / "old").mkdir()
    (logs / "old" / "josé_b-1.txt").write_text("precious")

    def design(number):
        designer = Designer(server.page, ["José B", "JOSÉ_b"][number % 2])
        designer.edit("add", [COIN.shifted(number)])
        return [COIN.shifted(number), *designer.end_turn(1)], designer.call("view")

    with ThreadPoolExecutor(6) as pool:
        designed = list(pool.map(design, range(6)))
    paths = {log.id: logs / log.path for log in find_logs(logs)}
    for objects, view in designed:
        assert [Object(*each) for each in view["objects"]] == objects
        assert list(current_level(paths[view["name"].replace(" ", "_")])) == objects
    assert (logs / "old" / "josé_b-1.txt").read_text() == "precious"


def test_a_name_is_only_a_name(server, logs):
    for name in "", "..", "../up", "a/b", "a\\b", "<b>Ann</b>", ".keys", "-x", "a\0", "=1+1", "a" * 41:
        assert "a name has up to 40 letters" in refusal(Designer, server.page, name)
    assert list(logs.parent.rglob("*")) == [logs, logs / ".keys"]
    names = ["0215", "Mary-Jo 2", "अनिल"]
    for name in names:
        Designer(server.page, name)
    assert [log.participant for log in find_logs(logs)] == names


def test_other_sites_pages_are_refused(server, logs):
    foreign = [{"Origin": "http://other.test"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}]
    for headers in [*foreign, {"Host": "other.test", "Origin": "http://other.test"}]:
        assert refusal(post, server.page, "begin", {"name": "a"}, **headers).startswith("403")
    assert refusal(post, server.page, "begin", {"name": "a"}, **{"Content-Type": "text/plain"})[:3] == "415"
    assert not list(logs.rglob("*.txt"))
    link = Request(server.page, headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    with DIRECT.open(link) as page:
        assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


def test_bad_calls_and_limits_are_named(server, monkeypatch):
    designer = Designer(server.page)
    assert refusal(post, server.page, "begin", json.dumps({"name": "a" * 2**16}).encode()).startswith("413")
    for body in b"{", b"[]", b'{"name": "\xff"}':
        assert refusal(post, server.page, "begin", body).startswith("400")
    assert "no session" in refusal(post, server.page, "view", {"key": "../Ann"})
    assert "unknown sprite 'Yoshi'" in refusal(designer.edit, "add", [COIN, ["Yoshi", 1, 1]])
    assert "no such addition" in refusal(designer.call, "explain", turn=1, addition=0)
    monkeypatch.setattr(session, "MAX_FILE_BYTES", 10)
    monkeypatch.setattr(folder, "MAX_SESSIONS", 1)
    assert "at its limit" in refusal(designer.edit, "add", [COIN])
    assert "at its limit" in refusal(Designer, server.page)
    assert designer.call("finish")["objects"] == []
