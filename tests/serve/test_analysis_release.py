"""The analysis of sessions that release 0.1 recorded."""

import json
import shutil

from mrin.tables import read_table
from tests.running import released_python
from tests.workflow.inline import command

RECORD = """
import asyncio, json, sys
from pathlib import Path
from msgspec.structs import replace
from mrin.cli.finished import run_settings
from mrin.layout import Results
from mrin.levels.level import Object
from mrin.serve.folder import SessionFolder
from mrin.serve.run import load_run
from mrin.serve.session import Session
from mrin.settings import Suggestions

results, now, counts = Results(Path("results")), 0, {}
run = load_run(results, replace(run_settings(results), suggestions=Suggestions(threshold=-1, limit=6)))
Session._now = lambda _: now
for name, show in ("Ann", "influence"), ("ann", "nothing"), ("0215", "nothing"):
    folder, now = SessionFolder(Path("sessions"), run, show), 0
    session = folder.find(folder.begin(name))
    session.edit((True, Object("Ground", x, 0)) for x in range(12))
    now = 10
    asyncio.run(session.end_turn(1))
    first = session.view()["turns"][0]["additions"]
    session.explain(1, 0)
    now = 14
    session.keep(1, 0)
    now = 20
    session.edit([(False, first[1]), (False, first[2])])
    session.edit([(True, first[2])])  # painted again, which is not to put it back
    now = 30
    asyncio.run(session.end_turn(2))
    now = 31
    session.edit([(False, first[0])])
    session.keep(1, 1)
    if name != "0215":
        session.finish()
    counts[name] = [len(turn["additions"]) for turn in session.view()["turns"]]
print(json.dumps(counts))
"""


def test_released_sessions_count_also_for_a_name_under_two_conditions(release_1, released_run, tmp_path):
    shutil.copytree(released_run / "results", tmp_path / "results")
    counts = json.loads(released_python(release_1, tmp_path, "-c", RECORD))
    said = " ".join(command(tmp_path, "analyse").split())
    assert "Seen under several conditions: 1 participant (Ann)" in said and "release 0.1" in said
    assert "(real sessions, simulated training data)" in said
    columns = "additions", "n_kept", "n_false_positives", "n_false_negatives", "n_opened", "seconds"
    rows = read_table(tmp_path / "analysis" / "conditions_participants.tsv")
    found = {(row["participant"], row["condition"]): [float(row[name]) for name in columns] for row in rows}
    whole, cut = sum(counts["Ann"]), counts["0215"][0]
    assert found == {
        ("Ann", "influence"): [whole, whole - 2, 1, 1, 1, 5],
        ("_0215", "nothing"): [cut, cut - 2, 1, 1, 0, 5],
        ("Ann", "nothing"): [whole, whole - 2, 1, 1, 0, 5],
    }
