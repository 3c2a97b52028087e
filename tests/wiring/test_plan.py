import subprocess
import sys
from pathlib import Path

import pytest

from mrin.errors import InputError
from mrin.layout import Results
from mrin.settings import Settings, StudySettings, Training
from mrin.tables import write_table
from mrin.wiring import fingerprints
from mrin.wiring.plan import Plan
from mrin.wiring.trials import basis, tables_to_report
from tests.scripts import ai, write_log


@pytest.mark.parametrize("command", ["replay", "tensors", "evaluate"])
def test_a_steps_digest_covers_every_module_that_it_imports(command, monkeypatch):
    code = f"import sys, mrin.cli.{command}\nfor n, m in sys.modules.items(): 'mrin.' in n and print(m.__file__)"
    imported = {Path(line) for line in subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()}
    monkeypatch.setattr(fingerprints, "files_digest", set)
    missed = imported - fingerprints.code_digest.__wrapped__(command)
    assert {path.name for path in missed} <= {"__init__.py", "settings.py", "layout.py"}


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for x, name in enumerate(["p-1", "q-1"]):
        write_log(tmp_path / "logs" / f"{name}.txt", ai(f"Coin at {x}, 5"))
    return lambda *studies, **more: Plan(Settings(studies=studies, **more), Results())


def test_no_log_is_both_trained_on_and_tested(plan):
    with pytest.raises(InputError, match=r"p-1.txt: of the studies a and b, one trains on this log and one tests"):
        plan(StudySettings("a", "logs", test=("q",)), StudySettings("b", "./logs", test=1))


def test_no_copy_of_a_test_log_is_trained_on(plan):
    Path("logs/r-1.txt").write_bytes(Path("logs/q-1.txt").read_bytes())
    with pytest.raises(InputError, match=r"r-1.txt, which study a trains on, and .*q-1.txt"):
        plan(StudySettings("a", "logs", test=("q",)))


def test_only_a_training_participants_score_is_a_cause_to_retrain(plan):
    def cause(p, q):
        Path("scores.csv").write_text(f"id,First_Reuse\np,{p}\nq,{q}")
        return plan(StudySettings("a", "logs", "scores.csv", test=("q",))).training_digest()

    assert cause(1, 1) == cause(1, -1) != cause(-1, 1)


def test_the_report_gets_only_faithfulness_tables_that_still_hold(plan):
    study = StudySettings("a", "logs", test=("q",))
    table = Results().faithfulness_table("lds")
    write_table(table, ["basis"], [{"basis": basis(plan(study))}])
    assert tables_to_report(plan(study), []) == [table.resolve()]
    assert tables_to_report(plan(study, training=Training(epochs=1)), []) == []
    assert tables_to_report(plan(study, training=Training(epochs=1)), ["lds"]) == [table]
