import errno
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from urllib.error import HTTPError
from urllib.request import Request

import pytest

from mrin.levels.level import Level, Object
from mrin.levels.structures import find_stacks, group_additions
from mrin.logs.events import read_events
from mrin.logs.folder import find_logs
from mrin.logs.recording import read_start
from mrin.logs.records import Kept, Opened
from mrin.logs.replay import current_level, replay_log
from mrin.logs.source import Source
from mrin.logs.study import read_study
from mrin.serve import catalogue, folder, journal, session
from mrin.serve.guards import MAX_BODY_BYTES
from mrin.serve.server import open_ports
from mrin.serve.strength import strength
from tests.serve.clients import DIRECT, FLOOR, Designer, post, read_records

COIN = Object("Coin", 90, 9)


def refusal(action, *arguments, **options):
    with pytest.raises(HTTPError) as caught:
        action(*arguments, **options)
    with caught.value as response:
        return f"{response.code} {response.read().decode()}"


def after_a_turn(server, name="Ann"):
    designer = Designer(server.page, name)
    designer.edit("add", FLOOR)
    return designer, designer.end_turn()


def test_a_turn_and_its_explanations_are_the_explainers(server, explainer, results):
    designer, additions = after_a_turn(server)
    action = explainer.act(Level(FLOOR), 0)
    assert additions == [each.object for each in action.suggestions]
    answers = designer.call("explain", turn=1, addition=len(additions) - 1)
    [group] = [[additions[at] for at in each] for each in group_additions(additions) if len(additions) - 1 in each]
    expected = {method: explainer.answers(method, action, [group])[0] for method in ("influence", "mrin")}
    assert [answer["method"] for answer in answers] == list(expected)
    levels = read_study(results.study("tiny")).levels
    for answer in answers:
        sources = expected[answer["method"]].instances
        assert [each["instance"] for each in answer["teachers"]] == [each.instance for each in sources]
        assert [Object(*each) for each in answer["teachers"][0]["objects"]] == levels[sources[0].level].objects
        [(_, scores)] = explainer.answers_and_scores(answer["method"], action, [group])
        assert answer["strengths"][0]["percent"] == f"{scores.max() / scores[scores > 0].sum():.0%}"


def test_a_strength_is_a_word_and_a_share():
    teachers = [Source("s", "t", "l", score) for score in (0.0040, 0.00199, 0.00065, 0.0004, 0.00001)]
    told = [strength(each, teachers[0], support=0.02) for each in teachers]
    assert [each["percent"] for each in told] == ["20%", "10%", "3%", "2%", "<1%"]
    assert [each["word"] for each in told] == ["Strong", "Strong", "Moderate", "Weak", "Weak"]


def test_a_study_sends_one_unnamed_teacher_and_records_the_condition(serve, logs, explainer):
    pages, views, answers = set(), [], {}
    for show in "both", "influence", "mrin", "random", "nothing":
        with serve(show) as server, DIRECT.open(server.page) as page:
            designer, _ = after_a_turn(server, "p")
            pages.add(page.read())
            views.append(designer.view())
            answers[show] = designer.call("explain", turn=1, addition=0)
            designer.act("open", turn=1, addition=0, answer=0, rank=0)
        assert read_records(logs / "p" / f"{views[-1].pop('name')}.jsonl")[0].condition == show
    assert len(pages) == 1
    assert views[1] == views[2] == views[3] == views[4] | {"explained": True}
    for both in answers["both"]:
        assert answers[both["method"]] == [{"teachers": both["teachers"][:1]}]
    assert answers["nothing"] == []
    [[drawn]] = answers["random"][0].values()
    assert drawn.keys() == answers["mrin"][0]["teachers"][0].keys()
    assert drawn["instance"] in explainer.teachers.ids
    opened = [each for path in sorted(logs.rglob("*.jsonl")) for each in read_records(path) if isinstance(each, Opened)]
    assert [each.method for each in opened] == ["influence", "influence", "mrin", "random"]
    assert [log.id for log in find_logs(logs)] == [f"p-{n}" for n in range(1, 6)]


def test_a_session_goes_on_after_a_restart_under_its_own_condition(serve, logs):
    with serve("influence") as server:
        designer, first = after_a_turn(server)
        designer.act("decide", turn=1, addition=0, fate="kept", by="key")
        before = designer.edit("remove", first), designer.call("explain", turn=1, addition=0)
    with serve("nothing") as server:
        designer.page = server.page
        assert (designer.view(), designer.call("explain", turn=1, addition=0)) == before
        second = designer.end_turn()
        assert second and not set(second) & set(first)
        designer.act("finish")
        assert designer.edit("add", [COIN])["refusals"] == ["this session is finished"]
    replay = replay_log(logs / "Ann" / "Ann-1.txt")
    assert (replay.status, replay.turns, replay.warnings) == ("closed", 2, [])
    assert replay.levels[0].objects == FLOOR + second


def test_wherever_a_write_is_cut_each_action_counts_once(serve, logs):
    """The records are written first and the log second. A kill can stop either at any byte."""
    log, records = logs / "Ann" / "Ann-1.txt", logs / "Ann" / "Ann-1.jsonl"
    with serve("nothing") as server:
        designer = Designer(server.page)
        log_before, records_before = log.read_bytes(), records.read_bytes()
        queue = [
            designer.numbered("edit", by="paint", add=[*FLOOR, COIN]),
            designer.numbered("edit", by="erase", remove=[COIN]),
            designer.numbered("endturn"),
            designer.numbered("decide", turn=1, addition=0, fate="deleted", by="key"),
            designer.numbered("decide", turn=1, addition=0, fate="kept", by="key"),
        ]
        view = designer.call("act", actions=queue)
    whole_log, whole_records = log.read_bytes(), records.read_bytes()
    events, kinds = [(e.kind, e.object) for e in read_events(log)[0]], list(map(type, read_records(records)))

    def cuts(whole, before):
        ends = [at for at in range(len(before), len(whole)) if whole[at] == ord("\n")]
        return [whole[: end + shift] for end in ends[-5:] for shift in (-20, -2, 0, 1)]

    crashes = [(log_before, cut) for cut in cuts(whole_records, records_before)]
    for cut_log, cut_records in crashes + [(cut, whole_records) for cut in cuts(whole_log, log_before)]:
        log.write_bytes(cut_log)
        records.write_bytes(cut_records)
        with serve() as server:
            designer.page = server.page
            assert designer.call("act", actions=queue) == view
        assert [(e.kind, e.object) for e in read_events(log)[0]] == events
        assert list(map(type, read_records(records))) == kinds
        assert log.read_bytes().startswith(cut_log) and records.read_bytes().startswith(cut_records)


@pytest.mark.parametrize("suffix", [".jsonl", ".txt"])
def test_an_action_that_could_not_be_saved_is_saved_once_when_sent_again(server, logs, monkeypatch, suffix):
    def fill_up(path, data, append=journal._append):
        append(path, data[:9] if path.suffix == suffix else data)
        if path.suffix == suffix:
            raise OSError(errno.ENOSPC, "No space left on device")

    designer = Designer(server.page)
    queue = [designer.numbered("edit", by="paint", add=[COIN]), designer.numbered("endturn")]
    with monkeypatch.context() as patch:
        patch.setattr(journal, "_append", fill_up)
        assert refusal(designer.call, "act", actions=queue) == "503 the server cannot save: No space left on device"
    view = designer.call("act", actions=queue)
    replay = replay_log(logs / "Ann" / "Ann-1.txt")
    assert replay.turns == 1
    assert replay.levels[0].objects == [COIN, *(Object(*each) for each in view["turns"][0]["additions"])]


def test_a_log_that_was_edited_is_left_alone(serve, logs):
    with serve() as server:
        designer, _ = after_a_turn(server)
    log = logs / "Ann" / "Ann-1.txt"
    log.write_text(edited := log.read_text().replace("Added Ground at 0, 0", "Added Block at 0, 0"))
    with serve() as server:
        designer.page = server.page
        assert "files were changed" in refusal(designer.view)
    assert log.read_text() == edited


def test_a_later_format_is_refused(serve, logs):
    with serve() as server:
        designer = Designer(server.page)
    records = logs / "Ann" / "Ann-1.jsonl"
    records.write_text(records.read_text().replace('"format_version":3', '"format_version":4'))
    with serve() as server:
        designer.page = server.page
        assert "format 4 needs a newer mrin" in refusal(designer.view)


def test_an_action_has_the_time_at_which_it_was_made(server, logs, monkeypatch):
    designer, _ = after_a_turn(server)
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 100)
    keep = {"turn": 1, "addition": 0, "fate": "kept", "by": "key"}
    designer.call("act", actions=[designer.numbered("decide", **keep, age=age) for age in (70, 45.5, 60)])
    times = [each.time for each in read_records(logs / "Ann" / "Ann-1.jsonl") if isinstance(each, Kept)]
    assert times[0] >= 30
    assert [each - times[0] for each in times] == pytest.approx([0, 24.5, 24.501], abs=1e-4)


def test_a_session_that_is_begun_twice_is_one(server, logs):
    designer = Designer(server.page)
    designer.call("begin", name="Ann")
    assert [log.id for log in find_logs(logs)] == ["Ann-1"]


def test_rows_and_stairs_are_groups():
    row, stair = [Object("Block", x, 5) for x in (3, 5, 4)], [Object("Stair", 6 + at, 5 + at) for at in range(2)]
    pipes = [Object("Pipe", x, 2) for x in (20, 22, 25)]
    assert group_additions([row[0], *stair, *row[1:], *pipes]) == [[0, 3, 4], [1, 2], [5, 6], [7]]


def test_sprites_that_never_stand_alone_are_grouped_with_what_they_need():
    floor = [Object("Ground", x, 1) for x in range(40)]
    tall = [Object("PipeBody", 3, 2), Object("PipeBody", 3, 3), Object("Pipe", 3, 4)]
    rest = [
        Object("Pipe", 9, 2),
        Object("Goomba", 12, 2),
        *(Object("Block", x, 6) for x in (15, 16)),
        Object("Coin", 15, 7),
    ]
    level = [*floor, *tall, *rest, Object("Coin", 20, 9)]
    stacks = find_stacks([level] * 3)
    assert stacks == {("PipeBody", "Pipe")} and not find_stacks([level]) and not find_stacks([])
    assert group_additions([*tall, *rest, Object("Pipe", 30, 4), floor[12]], stacks) == [
        [0, 1, 2],
        [3],
        [4],
        [5, 6],
        [7],
        [8],
        [9],
    ]


def test_only_the_invited_begin_a_session_on_a_network(serve, logs):
    for host, public in ("localhost", False), ("0.0.0.0", True):
        ports = open_ports(host, 0, 0)
        with ports.page, ports.editor:
            assert ports.public is public
    with serve(public=True) as server:
        page, _, invite = server.page.partition("?invite=")
        body = {"name": "Ann", "key": "k" * 24, "keys": []}
        for call, wrong in product(("admit", "returning", "begin"), ({}, {"invite": "é"}, {"invite": invite[:-1]})):
            assert refusal(post, page, call, body | wrong).startswith("403 this address is incomplete")
        assert not list(logs.rglob("*.txt"))
        with DIRECT.open(page) as response:
            assert invite not in response.read().decode() + server.follow
        post(page, "begin", body | {"invite": invite})
    assert [log.id for log in find_logs(logs)] == ["Ann-1"]
    shutil.rmtree(logs / ".keys")
    with serve(public=True) as server:
        assert invite not in server.page


def test_a_new_session_reads_only_new_files_and_notices_those_that_were_moved(serve, logs, monkeypatch):
    read = []
    monkeypatch.setattr(catalogue, "read_start", lambda path: read.append(path.stem) or read_start(path))
    with serve("mrin", "nothing") as server:
        for name in "a", "b", "c":
            Designer(server.page, name)
        assert read == ["a-1", "b-1"]
        gone = read_start(logs / "a" / "a-1.txt").condition
        for name in "a", "c":
            shutil.move(logs / name, logs.parent / name)
        Designer(server.page, "d")
    assert read_start(logs / "d" / "d-1.txt").condition == gone


def test_the_editors_rules_hold_and_clear_starts_afresh(server):
    designer, first = after_a_turn(server)
    assert designer.act("clear")["turns"] == []
    pipe, hill = Object("Pipe", 5, 5), Object("Hill", 5, 5)
    designer.edit("add", [pipe, hill, Object("Coin", 6, 6), Object("Castle", 96, 0), Object("Flag", 0, 5)])
    assert designer.level() == [pipe, hill]
    designer.edit("remove", [pipe, hill, COIN])
    designer.edit("add", FLOOR)
    assert designer.end_turn() == first


def test_designers_of_one_name_get_their_own_logs_and_levels(server, logs):
    (logs / "old").mkdir()
    (logs / "old" / "josé_b-1.txt").write_text("precious")

    def design(number):
        designer = Designer(server.page, ["José B", "JOSÉ_b"][number % 2])
        designer.edit("add", [COIN.shifted(number)])
        return [COIN.shifted(number), *designer.end_turn()], designer.view()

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
    assert refusal(post, server.page, "begin", b"{}", **{"Content-Length": str(MAX_BODY_BYTES + 1)}).startswith("413")
    for body in b"{", b"[]", b'{"name": "\xff"}':
        assert refusal(post, server.page, "begin", body).startswith("400")
    assert "no session" in refusal(post, server.page, "act", {"key": "../Ann"})
    assert "unknown sprite 'Yoshi'" in designer.edit("add", [COIN, ["Yoshi", 1, 1]])["refusals"][0]
    assert "no such turn" in refusal(designer.call, "explain", turn=1, addition=0)
    assert refusal(designer.act, "select", turn=1, addition=-1, by="list").startswith("400")
    assert refusal(post, server.page, "begin", {"name": "a", "key": "short"}).startswith("400")
    monkeypatch.setattr(session, "MAX_TURNS", 0)
    assert "at its limit of 0 turns" in designer.act("endturn")["refusals"][0]
    monkeypatch.setattr(journal, "MAX_WRITTEN_BYTES", 10)
    monkeypatch.setattr(folder, "MAX_SESSIONS", 1)
    assert "at their limit" in designer.edit("add", [COIN])["refusals"][0]
    assert "at its limit" in refusal(Designer, server.page)
    finished = designer.act("finish")
    assert (finished["finished"], finished["objects"]) == (True, [])
