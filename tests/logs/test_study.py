from pathlib import Path

import pytest

from mrin.errors import InputError
from mrin.logs.folder import find_logs, held_out
from mrin.logs.replay import replay_log
from mrin.logs.scores import read_scores
from mrin.logs.study import assemble_study
from mrin.settings import Targets
from tests.scripts import LOAD, ai, write_log


@pytest.fixture
def study(tmp_path):
    def assemble(script, name="0215-1", scores=None, **options):
        write_log(tmp_path / f"{name}.txt", script, **options)
        replays = [(log, replay_log(Path(log.path))) for log in find_logs(tmp_path)]
        return assemble_study("s", replays, test={"0215"}, scores=scores, rewards=Targets())

    return assemble


def names(objects):
    return [str(each) for each in objects]


def test_an_instance_has_the_state_handed_over_and_the_designers_verdict(study):
    done = study(f"Added Ground at 30, 0; {ai('Coin at 31, 5', 'Coin at 32, 5')}; Remove Coin at 32, 5")
    (instance,) = done.instances
    assert (instance.id, instance.level, instance.start) == ("0215-1_t01", "0215-1_level1", 10)
    assert names(done.state(instance)) == ["Ground at 30, 0"]
    assert instance.targets == [0.1, -0.1]


def test_the_rounds_score_is_discounted_back_from_the_last_turn(study):
    script = "; ".join(ai(f"Coin at {x}, 5") for x in range(3))
    targets = [each.targets[0] for each in study(script, "0215-2b", scores={"0215": 1}).instances]
    assert targets == pytest.approx([0.1 - 0.01, 0.1 - 0.1, 0.1 - 1])


def test_windows_are_laid_from_the_left_when_the_editors_does_not_hold_the_action(study):
    instances = study(ai("Coin at 5, 5", "Coin at 44, 5", "Coin at 45, 5", "Coin at 99, 5")).instances
    assert [(each.id, each.start, [a.x for a in each.additions]) for each in instances] == [
        ("0215-1_t01", 5, [5, 44]),
        ("0215-1_t01_w2", 45, [45]),
        ("0215-1_t01_w3", 60, [99]),
    ]


def test_the_intake_says_what_was_left_out(study):
    done = study(f"{ai()}; {ai('Coin at 1, 5')}; {LOAD}; {ai()}; Grid Cleared; {ai('Coin at 2, 5')}", end=False)
    (row,) = done.intake
    assert (row.status, row.turns, row.instances) == ("cut", 4, 1)
    assert row.left_out == (
        "1 turn on a loaded level; 1 turn without additions; 1 turn that the designer never got to answer"
    )


def test_labelling_errors_by_hand(study):
    done = study(
        f"Added Ground at 0, 0; {ai('Coin at 1, 5', 'Goomba at 2, 1', 'Block at 3, 5', 'Stair at 4, 1')};"
        "Remove Goomba at 2, 1; Remove Stair at 4, 1;"
        f"{ai('Bush at 6, 1')}; Remove Coin at 1, 5; Added Coin at 1, 5; Remove Ground at 0, 0; Remove Coin at 1, 5;"
        "Added Goomba at 2, 1; Added Fence at 9, 1"
    )
    positive, negative = done.errors
    assert (positive.kind, str(positive.object), positive.instance) == (
        "false_positive",
        "Coin at 1, 5",
        "0215-1_t01",
    )
    assert names(done.i_state(positive)) == ["Ground at 0, 0"]
    assert names(done.d_state(positive)) == [
        "Block at 3, 5",
        "Bush at 6, 1",
        "Ground at 0, 0",
    ]  # at the last removal
    assert (negative.kind, str(negative.object)) == ("false_negative", "Goomba at 2, 1")
    assert names(done.d_state(negative)) == ["Block at 3, 5", "Bush at 6, 1", "Goomba at 2, 1", "Ground at 0, 0"]


def test_deleted_and_put_back_in_one_turn_is_kept_and_a_false_negative(study):
    done = study(f"{ai('Coin at 1, 5')}; Remove Coin at 1, 5; Added Coin at 1, 5")
    assert done.instances[0].targets == [0.1]
    assert [error.kind for error in done.errors] == ["false_negative"]


def test_logs_are_found_flat_or_nested_among_stray_files(tmp_path):
    for name in "0215/0215-1.txt", "Ana María-2b.TXT", "a-b/a-b-1.txt", "c/c-warm-up.txt", '<b>&"x-1.txt':
        write_log(tmp_path / name, "")
    for name in "0215/0215-1.txt.meta", ".DS_Store", "._0215-1.txt", "read-me.txt", "02151.csv":
        (tmp_path / name).write_text("stray")
    assert [(log.id, log.participant, log.round) for log in find_logs(tmp_path)] == [
        ("0215-1", "0215", "1"),
        ("_b___x-1", '<b>&"x', "1"),
        ("a-b-1", "a-b", "1"),
        ("Ana_María-2b", "Ana María", "2b"),
        ("c-warm-up", "c", "warm-up"),
    ]


def test_a_folder_that_cannot_be_used_is_named(tmp_path):
    with pytest.raises(InputError, match="nowhere: there is no such folder"):
        find_logs(tmp_path / "nowhere")
    with pytest.raises(InputError, match="has no logs"):
        find_logs(tmp_path)
    write_log(tmp_path / "a" / "p1-1.txt", "")
    write_log(tmp_path / "b" / "P1-1.txt", "")
    with pytest.raises(InputError, match="two logs have the id P1-1"):
        find_logs(tmp_path)


def test_whole_participants_are_held_out(tmp_path):
    for number in range(20):
        write_log(tmp_path / f"P{number // 2}-{number % 2 + 1}.txt", "")
    (tmp_path / "silent-1.txt").touch()
    logs = find_logs(tmp_path)
    assert [len(held_out(logs, share, 0)) for share in (0, 0.01, 0.3, 0.99, 1)] == [0, 1, 3, 9, 11]
    assert held_out(logs, 0.3, 0) == held_out(logs[::-1], 0.3, 0) != held_out(logs, 0.3, 1)
    assert held_out(logs, ["p3"], 0) == {"P3"}
    with pytest.raises(InputError, match="test participant 3 has no log"):
        held_out(logs, ["3"], 0)


SCORES = "id,a,b,c,d,e,f,g,First_Reuse,h\n215,,,,,,,,1,\np7,,,,,,,,-1,\n999,,,,,,,,1,\n"


@pytest.mark.parametrize(
    "text",
    [
        SCORES,
        "\ufeff" + SCORES.replace("\n", "\r\n"),
        "Results, 2018\n\n" + SCORES.upper() + ",,,,,,,,,\n",
        SCORES.replace(",", ";").replace("1;", "1,0;").replace("-", "−"),
        SCORES.replace(",", "\t").replace("215", "0215"),
        SCORES.replace("215,", '"215","good; fun, too"'),
    ],
)
def test_scores_as_they_come(tmp_path, text):
    (tmp_path / "scores.csv").write_bytes(text.encode())
    assert read_scores(tmp_path / "scores.csv", ["0215", "p7", "p8"]) == {"0215": 1, "p7": -1}


@pytest.mark.parametrize(
    ("text", "participants", "message"),
    [
        (SCORES.replace("-1", "yes"), ["p7"], "line 3: First_Reuse must be 1 or -1"),
        (SCORES, ["0215", "215"], "line 2: id 215 could be participant 0215 or 215"),
        (SCORES + "215,,,,,,,,-1,\n", ["0215"], "line 5: participant 0215 has another score"),
        (SCORES + "p8,1\n", ["p8"], "line 5: the row has 2 cells"),
        (SCORES.replace("First_Reuse", "x"), ["p7"], "no header"),
        (SCORES, ["nobody"], "no row has a score"),
    ],
)
def test_scores_that_cannot_be_used(tmp_path, text, participants, message):
    (tmp_path / "scores.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_scores(tmp_path / "scores.csv", participants)


@pytest.mark.parametrize(
    "text",
    [
        "First_Reuse,ID\n1,1\n-1,2\n",
        ",id,First_Reuse\n0,1,1\n1,2,-1\n2,9,1\n",
        'id,note,First_Reuse\n1,"fun,\n\n2, or so",1\n2,"so" so,-1\n',
        'id,First_Reuse,note\n1,1,"fun\n2,1,stars"\n2,-1,\n',
    ],
)
def test_row_numbers_and_notes_of_several_lines_are_not_ids(tmp_path, text):
    (tmp_path / "scores.csv").write_text(text)
    assert read_scores(tmp_path / "scores.csv", ["0001", "0002"]) == {"0001": 1, "0002": -1}


@pytest.mark.parametrize("rest", ["2,-1,\n", "2,-1,\n" * 30_000], ids=["short", "long"])
def test_an_open_quote_does_not_swallow_scores(tmp_path, rest):
    (tmp_path / "scores.csv").write_text('id,First_Reuse,note\n1,1,"fun\n' + rest)
    with pytest.raises(InputError, match=r"line 2: .*quotation mark"):
        read_scores(tmp_path / "scores.csv", ["1", "2"])
