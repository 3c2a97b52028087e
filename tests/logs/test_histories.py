import io
import json
import tracemalloc

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrin.errors import InputError
from mrin.files import write_json
from mrin.levels.level import Object
from mrin.logs.folder import name_log
from mrin.logs.replay import replay_log
from mrin.logs.study import assemble_study, read_study
from mrin.logs.writer import LoggedEditor
from mrin.settings import Targets
from tests.scripts import ai, write_log

OBJECTS = st.builds(Object, st.sampled_from(["Coin", "Bush"]), st.sampled_from([0, 30, 70, 90]), st.just(5))


def assembled(*paths):
    replays = [(name_log(path), replay_log(path)) for path in paths]
    return assemble_study("s", replays, test={log.participant for log, _ in replays}, scores=None, rewards=Targets())


@given(st.lists(OBJECTS | st.lists(OBJECTS, max_size=3), min_size=10, max_size=40))
def test_every_state_is_what_the_editor_showed(tmp_path_factory, steps):
    log = io.StringIO()
    editor = LoggedEditor(log, iter(range(1000)).__next__)
    editor.start()
    handed_over, after_last_edit = [], {}
    for step in steps:
        if isinstance(step, list):
            handed_over.append(list(editor.level))
            for count, placed in enumerate(added := editor.partner_turn(step), 1):
                after_last_edit[placed] = handed_over[-1] + added[:count]
        else:
            (editor.remove if step in editor.level else editor.add)(step)
            after_last_edit[step] = list(editor.level)
    editor.end()
    path = tmp_path_factory.getbasetemp() / "random-1.txt"
    path.write_text(log.getvalue())
    write_json(path.with_suffix(".json"), assembled(path))
    study = read_study(path.with_suffix(".json"))

    for instance in study.instances:
        near = [each for each in handed_over[instance.turn - 1] if -4 < each.x - instance.start < 44]
        assert list(study.state(instance)) == near
    turns = {instance.id: instance.turn for instance in study.instances}
    for error in study.errors:
        i_state, c_state = handed_over[turns[error.instance] - 1], after_last_edit[error.object]
        assert (study.i_state(error), study.c_state(error)) == (i_state, c_state)
        assert study.d_state(error) == sorted(set(i_state) ^ set(c_state))


def test_a_study_grows_with_its_log_and_not_with_errors_times_objects(tmp_path):
    coins = [f"Coin at {x}, {y}" for x in range(100) for y in range(10)]
    script = [*map(ai, coins), ai(), *(f"Remove {coin}" for coin in coins)]
    log = write_log(tmp_path / "p-1.txt", ";".join(script))
    tracemalloc.start()
    write_json(tmp_path / "s.json", assembled(log))
    study = read_study(tmp_path / "s.json")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(study.errors), len(study.i_state(study.errors[-1]))) == (1000, 999)
    assert (tmp_path / "s.json").stat().st_size < 4 * log.stat().st_size
    assert peak < 50 * log.stat().st_size


def test_a_study_of_format_1_opens_whole(released_run):
    path = released_run / "results/studies/tiny.json"
    old, study = json.loads(path.read_text()), read_study(path)
    assert (old["format_version"], bool(old["errors"])) == (1, True)
    new = json.loads(msgspec.json.encode(study))
    for record, instance in zip(new["instances"], study.instances, strict=True):
        record["state"] = [list(each) for each in study.state(instance)]
    for record, error in zip(new["errors"], study.errors, strict=True):
        record["i_state"], record["d_state"] = (list(map(list, of(error))) for of in (study.i_state, study.d_state))
    for part in "instances", "errors", "intake":
        assert [{key: record[key] for key in old[part][0]} for record in new[part]] == old[part]
    assert {name: {k: v for k, v in each.items() if k != "stays"} for name, each in new["levels"].items()} == old[
        "levels"
    ]
    assert study.simulated and all(log.simulated for log in study.intake)


def test_the_released_logs_give_the_same_study_today(released_run):
    old = read_study(released_run / "results/studies/tiny.json")
    new = assembled(*sorted(released_run.glob("results/simulated/tiny/*/*.txt")))
    assert new.simulated
    assert [(each.id, each.targets, new.state_objects(each)) for each in new.instances] == [
        (each.id, each.targets, old.state_objects(each)) for each in old.instances
    ]


def test_a_damaged_study_of_format_1_is_named(tmp_path):
    fields = {"name": "s", "simulated": False, "instances": [{"id": "a"}], "levels": {}, "errors": [], "intake": []}
    (tmp_path / "s.json").write_text(json.dumps({"format_version": 1} | fields))
    with pytest.raises(InputError, match=r"s\.json: the file is damaged"):
        read_study(tmp_path / "s.json")
