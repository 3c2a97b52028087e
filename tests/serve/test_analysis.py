"""The analysis of conditions, on sessions whose answers are worked out by hand. The agent adds `OFFERS` each turn."""

import json
import shutil
from random import Random

import pandas as pd
import pytest

from mrin.errors import InputError
from mrin.evaluation.conditions.participants import MEASURES, by_condition, gather
from mrin.evaluation.conditions.sessions import read_session
from mrin.evaluation.conditions.tables import analyse, differences
from mrin.levels.level import Object
from mrin.logs.folder import find_logs
from mrin.logs.recording import read_recording
from mrin.serve.conditions import Allocation
from mrin.serve.folder import SessionFolder
from mrin.tables import read_table
from tests.scripts import ai, write_log
from tests.serve.browsing import GOOMBA
from tests.serve.scripted import Client, Habits, mark_as_simulated, take_part
from tests.workflow.inline import command

pytestmark = pytest.mark.usefixtures("offers")
ROW, STAIR, ENEMY = [0, 1, 2], [3, 4], [5]  # their places in a turn


@pytest.fixture
def join(live_run, logs):
    """A client whose first turn has just appeared."""

    def joined(name, condition="random", *, logs=logs, turn=True):
        client = Client(SessionFolder(logs, live_run, Allocation((condition,))), name)
        if turn:
            client.end_turn()
        return client

    return joined


def tables(logs):
    return analyse("live", list(map(read_session, find_logs(logs))))


def next_turn(client):
    client.act("edit", by="paint", add=[Object("Coin", 70, 9)])
    client.end_turn()


def deleting(client, *groups):
    for group in groups:
        client.decide(1, group, "deleted")
    client.leave()


def goomba_after(client, steps, logs):
    """Its row of the table of additions. Among the `steps`, `|` is the next turn."""
    decisions = {"delete": ("deleted", "key"), "undo": ("undecided", "undo"), "redo": ("deleted", "redo")}
    decisions |= {"restore": ("kept", "button"), "unrestore": ("deleted", "undo")}
    edits = {"paint": ("paint", "add"), "unpaint": ("undo", "remove"), "repaint": ("redo", "add")}
    edits |= {"erase": ("erase", "remove"), "unerase": ("undo", "add")}
    for step in steps.split():
        if step in decisions:
            client.decide(1, ENEMY, decisions[step][0], by=decisions[step][1])
        elif step in edits:
            client.act("edit", by=edits[step][0], **{edits[step][1]: [GOOMBA]})
        else:
            next_turn(client)
    client.leave()
    return tables(logs)["additions"][5]


def restart(records, **changes):
    start, rest = records.read_text().split("\n", 1)
    records.write_text(f"{json.dumps(json.loads(start) | changes)}\n{rest}")


def test_each_measure_by_hand(join, logs):
    ann = join("Ann")
    ann.look(1, 0)
    ann.decide(1, ROW, "kept", after=3)
    ann.act("edit", 40, by="paint", add=[Object("Coin", 1, 9)])  # painting is not deciding
    ann.decide(1, STAIR, "deleted", after=5)
    ann.decide(1, ENEMY, "deleted", after=8, by="erase")
    next_turn(ann)
    ann.decide(1, ROW, "deleted")
    ann.decide(1, ENEMY, "kept")
    ann.decide(2, [*ROW, *STAIR], "deleted", by="rest")
    ann.act("finish")
    ann.look(2, 5)
    ann.send()
    [row] = tables(logs)["participants"]
    assert [row[name] for name in MEASURES] == pytest.approx([4 / 12, 3 / 12, 1 / 12, 3 / 12, 5], abs=0.01)
    assert (row["additions"], row["groups"], row["timed"], row["turns"]) == (12, 6, 3, 2)
    [goomba] = [each for each in tables(logs)["additions"] if each["false_negatives"]]
    assert (goomba["sprite"], goomba["x"], goomba["y"], goomba["turn"]) == (*GOOMBA, 1)


def test_one_sweep_of_the_eraser_is_timed_once(join, logs):
    ann = join("Ann")
    ann.decide(1, [2, 3, 5], "deleted", after=7, by="erase")
    ann.leave()
    assert [each["seconds"] for each in tables(logs)["additions"]] == [7, 7, 7, None, None, None]


@pytest.mark.parametrize(
    ("steps", "outcome"),
    [
        ("delete undo", "kept"),
        ("delete | undo", "kept"),
        ("| delete undo", "kept"),
        ("delete undo | delete", "kept false_positives"),
        ("delete restore", "kept false_negatives"),
        ("delete | restore unrestore", ""),
        ("delete restore unrestore undo", "kept"),
        ("delete | undo redo", ""),
        ("delete undo | erase unerase", "kept"),
    ],
)
def test_what_is_undone_never_happened(join, logs, steps, outcome):
    goomba = goomba_after(join("Ann"), steps, logs)
    assert [name for name in MEASURES[:3] if goomba[name]] == outcome.split()
    [level] = json.loads(command(logs, "inspect", "--json", "Ann/Ann-1.txt"))["levels"]
    assert [name for name in MEASURES[1:3] if level[name]] == outcome.split()[1:]


@pytest.mark.parametrize(
    ("steps", "outcome"),
    [
        ("delete paint", "repainted"),
        ("delete | paint", "repainted"),
        ("delete paint unpaint repaint", "repainted"),
        ("delete paint erase", ""),
        ("delete paint erase restore", "kept false_negatives"),
        ("delete paint unpaint undo", "kept"),
        ("| delete paint", "kept false_positives repainted"),
    ],
)
def test_what_a_designer_paints_over_a_deleted_addition_is_their_own(join, logs, steps, outcome):
    goomba = goomba_after(join("Ann"), steps, logs)
    assert [name for name in (*MEASURES[:3], "repainted") if goomba[name]] == outcome.split()


@pytest.mark.parametrize(("offered_again", "counts"), [(True, [6, 5, 0, 0]), (False, [6, 0, 0, 0])])
def test_what_comes_back_with_try_again_counts_once_and_is_no_change_of_mind(
    join, logs, live_run, monkeypatch, offered_again, counts
):
    monkeypatch.setattr(live_run, "samples", offered_again)
    ann = join("Ann")
    ann.decide(1, [*ROW, *STAIR, *ENEMY], "deleted", by="again")
    if ann.end_turn()["additions"]:
        ann.decide(2, ENEMY, "deleted")
    ann.leave()
    [row] = tables(logs)["participants"]
    assert [row[name] for name in ("additions", "n_kept", "n_false_positives", "n_false_negatives")] == counts
    [level] = json.loads(command(logs, "inspect", "--json", "Ann/Ann-1.txt"))["levels"]
    assert not level["false_negatives"]


def test_a_cleared_level_is_judged_as_it_stood(join, logs):
    ann = join("Ann")
    ann.decide(1, ENEMY, "deleted")
    ann.act("clear")
    ann.end_turn()
    ann.decide(2, ENEMY, "deleted")
    ann.decide(2, ENEMY, "undecided", by="undo")
    ann.leave()
    [row] = tables(logs)["participants"]
    assert [row[name] for name in ("additions", "n_kept", "n_false_positives", "n_false_negatives")] == [12, 11, 0, 0]


def test_a_turn_that_is_cleared_away_is_not_kept_unless_the_clear_is_undone(join, logs):
    ann, bo = join("Ann"), join("Bo")
    for client in ann, bo:
        client.decide(1, ROW, "kept", after=2)
        next_turn(client)
        level = client.send()["objects"]
        client.act("clear")
    ann.leave()
    bo.act("restore", 30, add=level)
    bo.decide(2, ENEMY, "deleted", after=4)
    bo.decide(1, ROW, "deleted")
    bo.leave()
    found = tables(logs)
    counts = [[row[name] for name in ("additions", "n_kept", "n_false_positives")] for row in found["participants"]]
    assert counts == [[6, 6, 0], [12, 11, 3]] and found["participants"][1]["seconds"] == pytest.approx(3, abs=0.01)
    assert [row["left_out"] for row in found["sessions"]] == ["6 of an unanswered last turn", ""]


def test_the_participant_is_the_unit_and_what_is_left_out_is_said(join, logs):
    for name in "Ann B", "ann_b", "ANN B":
        deleting(join(name))
    deleting(join("Bo"), ROW, STAIR, ENEMY)
    gone = join("Cy")
    gone.decide(1, ROW, "deleted")
    next_turn(gone)
    gone.leave(finish=False)
    join("Di").leave(finish=False)
    join("Ed", turn=False).leave()
    write_log(logs / "unity-1.txt", ai("Coin at 1, 5"))
    found = tables(logs)
    [row] = found["conditions"]
    assert row["kept"] == pytest.approx((1 + 0 + 0.5) / 3)
    assert [row[name] for name in ("participants", "enrolled", "sessions", "abandoned", "additions")] == [
        3,
        5,
        7,
        2,
        30,
    ]
    assert {each["session"]: each["left_out"] for each in found["sessions"] if each["left_out"]} == {
        "Cy-1": "6 of an unanswered last turn",
        "Di-1": "6 of an unanswered last turn",
        "Ed-1": "all: it has no AI turn",
        "unity-1": "all: it has no records",
    }
    said = " ".join(command(logs.parent, "analyse").split())
    assert "no records: 1 log (unity-1)" in said and "2 participants (Di, Ed)" in said


def test_conditions_are_compared_within_one_agent_and_learning_is_a_condition(join, logs):
    for name, condition, groups in [("a", "random", [ROW]), ("b", "nothing", []), ("c", "nothing", [ROW, STAIR])]:
        deleting(join(name, condition), *groups)
    deleting(join("d"), ENEMY)
    restart(logs / "c" / "c-1.jsonl", run="retrained")
    restart(logs / "d" / "d-1.jsonl", learns=True)
    found = tables(logs)
    rows = [(each["condition"], each["agents"], each["learning"]) for each in found["conditions"]]
    assert rows == [("random", 1, False), ("random+learn", 1, True), ("nothing", 2, False)]
    kept = {(e["condition"], e["versus"]): e["difference"] for e in found["differences"] if e["measure"] == "kept"}
    assert kept == pytest.approx({("random", "nothing"): -0.5, ("random+learn", "random"): 1 / 3})
    assert "2 different agents" in command(logs.parent, "analyse")


def test_names_stay_text_and_only_mrins_own_files_are_replaced(join, logs, browser):
    for name, condition in ("0215", "random"), ("215", "random"), ("NA", "nothing"), ("x", "nothing"):
        deleting(join(name, condition), ROW)
    for ending in ".txt", ".jsonl":  # the server takes no such name, but a file manager does
        (logs / "x" / f"x-1{ending}").rename(logs / f"=<i>x-1{ending}")
    mark_as_simulated(logs)
    assert "(simulated)" in command(logs.parent, "analyse")
    out = logs.parent / "analysis"
    people = pd.read_csv(out / "conditions_participants.tsv", sep="\t")
    assert list(people.participant) == ["_0215", "215", "'=<i>x", "_NA"]
    assert list(people.kept) == [0.5] * 4 and "\t'=<i>x\t" in (out / "conditions_participants.tsv").read_text()
    assert all(row["simulated"] == "True" for table in out.glob("*.tsv") for row in read_table(table))
    assert "(simulated)" in (out / "conditions.svg").read_text()
    with browser.new_page(viewport={"width": 390, "height": 700}) as page:
        page.goto((out / "conditions.html").as_uri())
        assert page.locator("details th[scope=row]").all_text_contents() == ["0215", "215", "=<i>x", "NA"]
        assert page.locator(".badge").inner_text() == "simulated"
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    deleting(join("late"))
    command(logs.parent, "analyse")
    assert read_table(out / "conditions.tsv")[0]["participants"] == "3"
    (out / "conditions.tsv").write_text("my notes")
    assert "conditions.tsv was changed" in command(logs.parent, "analyse", fails=True)
    assert (out / "conditions.tsv").read_text() == "my notes"


def test_a_folder_for_each_condition_is_one_study(join, tmp_path):
    for name, groups in ("Ann", [ROW]), ("Bo", [ROW, STAIR]), ("Cy", []):
        deleting(join(name, "random", logs=tmp_path / "a"), *groups)
        deleting(join(name, "nothing", logs=tmp_path / "b"), *groups, *[ENEMY] * (name != "Bo"))
    assert "Seen under several conditions: 3 participants" in command(tmp_path, "analyse", "a", "b", "a/Ann")
    kept = read_table(tmp_path / "analysis" / "conditions_differences.tsv")[0]
    # Paired: the differences are 1/6, 0 and 1/6, with a standard error of 1/18.
    assert [float(kept[name]) for name in ("difference", "difference_high")] == pytest.approx(
        [1 / 9, 1 / 9 + 4.3027 / 18], abs=1e-4
    )
    write_log(tmp_path / "plain" / "p-1.txt", ai())
    assert "no log here has records" in command(tmp_path, "analyse", "plain", fails=True)


def test_a_record_cut_anywhere_is_named_and_passed_over(join, logs):
    deleting(join("José"), ROW)
    records = logs / "José" / "José-1.jsonl"
    expected, lines = tables(logs)["participants"], records.read_bytes().splitlines()
    cut = lines[1].replace(b"script", "é".encode())
    for length in (*range(1, 400), *range(len(cut) - 60, len(cut))):
        records.write_bytes(b"\n".join([lines[0], cut[:length], *lines[1:]]))
        assert read_recording(records).warnings == ["José-1.jsonl, line 2: this is no whole record, and is left out"]
    records.write_bytes(b"\xef\xbb\xbf" + b"\r\n\r\n".join([*lines, b'{"type":"sho\0\0\0']))
    assert tables(logs)["participants"] == expected
    assert "José-1.jsonl, line 15" in tables(logs)["sessions"][0]["warnings"]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('"condition":"random",', "", "line 1: this record is damaged .*`condition`"),
        ('"type":"start"', '"type":"resumed"', "line 1: no `start` record"),
        ('"type":"start",', '"type":"start",\n', "line 2: no `start` record in UTF-8 JSON"),
        ('"format_version":3', '"format_version":4', "needs a newer mrin"),
        ('"type":"shown",', '"type":"seen",', "line 3: this record is damaged"),
        ('"addition":1', '"addition":"one"', "line 5: this record is damaged"),
        ('"addition":1', '"addition":6', "line 5: no record before this one has addition 6 of turn 1"),
        ("[3,4]", "[3,9]", "line 2: .*this turn’s groups"),
        ('["Goomba",14,2]', '["Goomba",15,2]', "lack turn 1 as Ann-1.txt has it"),
    ],
)
def test_damaged_records_are_refused_with_their_place(join, logs, old, new, problem):
    deleting(join("Ann"), ROW)
    records = logs / "Ann" / "Ann-1.jsonl"
    records.write_text(records.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=f"Ann-1.jsonl.*{problem}"):
        tables(logs)


def test_a_log_that_has_lost_turns_is_named(join, logs):
    deleting(join("Ann"), ROW)
    (logs / "Ann" / "Ann-1.txt").write_text("")
    assert tables(logs)["sessions"][0]["warnings"] == "Ann-1.txt stops before turn 1, which its records have"


def test_sessions_with_nothing_in_them_give_empty_tables(join, logs):
    join("Ann", turn=False)
    (shutil.copytree(logs / "Ann", logs / "Bo") / "Ann-1.txt").rename(logs / "Bo" / "Bo-1.txt")
    (logs / "Bo" / "Bo-1.jsonl").touch()
    assert "It takes two conditions" in command(logs.parent, "analyse")
    (logs / "Ann" / "Ann-1.jsonl").write_text('{"type":"st')
    assert "2 logs (Ann-1, Bo-1)" in command(logs.parent, "analyse")


def test_a_planted_difference_is_found_and_with_none_one_interval_in_twenty_excludes_zero(live_run, logs):
    plain, folder = Habits(), SessionFolder(logs, live_run, Allocation(("random", "nothing")))
    for number in range(48):
        habits = {"nothing": plain, "random": plain._replace(keeps=0.9, seconds=9)}
        take_part(folder, f"p{number}", habits, turns=4)
    people = by_condition(gather(list(map(read_session, find_logs(logs)))))
    found = {row["measure"]: row for row in differences(people)}
    assert 0 < found["kept"]["difference_low"] < 0.3 < found["kept"]["difference_high"]
    assert 0 < found["seconds"]["difference_low"] < 5.4 < found["seconds"]["difference_high"]

    rng, excluded = Random(0), []
    for _ in range(500):
        dealt = rng.sample(people["nothing"], 16)
        rows = differences({"random": dealt[:8], "nothing": dealt[8:]})
        excluded += [row["difference_low"] > 0 or row["difference_high"] < 0 for row in rows]
    assert 0.02 < sum(excluded) / len(excluded) < 0.065


def test_predictions_are_compared_between_conditions(live_run, logs, browser):
    folder = SessionFolder(logs, live_run, Allocation(("influence", "nothing"), predict=1))
    for number in range(8):
        client = Client(folder, f"p{number}")
        right = (3 if client.session.condition == "influence" else 0) + number // 2 % 2
        for turn in range(5):  # the first has no question
            client.end_turn(lambda: turn <= right)  # noqa: B023
        client.act("endturn")  # and nobody answers the last
        client.leave(finish=False)
    found = tables(logs)
    assert [(row["predicted"], row["questions"]) for row in found["conditions"]] == [(3.5 / 4, 16), (0.5 / 4, 16)]
    [row] = [each for each in found["differences"] if each["measure"] == "predicted"]
    # Each side's values are 1/8 from its mean, so the standard error is 1 / √96, with 6 degrees of freedom.
    assert (row["difference"], row["difference_high"]) == pytest.approx((0.75, 0.75 + 2.4469 / 96**0.5), abs=1e-4)
    said = " ".join(command(logs.parent, "analyse").split())
    assert "Turns predicted: +75.0 points" in said and "Guessing would predict 25% of the turns" in said
    with browser.new_page() as page:
        page.goto((logs.parent / "analysis" / "conditions.html").as_uri())
        assert "87.5%" in page.locator("tbody tr").first.locator("td").last.inner_text()

    Client(SessionFolder(logs, live_run, Allocation(("nothing",))), "unasked").leave()
    assert "Only some sessions were served with --predict" in command(logs.parent, "analyse")


def test_formats_2_and_3_are_analysed_alike(join, logs):
    for name in "Ann", "Bo":
        client = join(name)
        client.decide(1, ROW, "deleted")
        client.leave()
    before, records = command(logs.parent, "analyse"), logs / "Bo" / "Bo-1.jsonl"
    people = read_table(logs.parent / "analysis" / "conditions_participants.tsv")
    records.write_text(records.read_text().replace('"format_version":3', '"format_version":2'))
    assert read_recording(records).format == 2 and "predicted" not in before
    assert command(logs.parent, "analyse") == before
    assert read_table(logs.parent / "analysis" / "conditions_participants.tsv") == people
