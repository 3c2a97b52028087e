from mrin.evaluation.printout import summary_text
from mrin.evaluation.tables import write_tables
from mrin.layout import Results


def test_a_real_test_set_is_not_called_simulated_for_its_agents_sake(tmp_path):
    rows = [
        {"study": study, "evaluation": "explainability", "method": "mrin", "n": 0, "simulated": True}
        for study in ("people", "programs")
    ]
    agent = [{"study": "people", "predictor": "agent", "n": 0, "simulated": True}]
    tables = {"summary": rows, "by_kind": rows, "agent": agent, "explainability": [], "labelling_error": []}
    tables["prediction"] = [{"study": "people", "method": "mrin", "n": 9, "gain": 0.012, "simulated": True}]
    write_tables(Results(tmp_path), tables)
    text = summary_text(Results(tmp_path), real=["people"])
    assert text.count("people (simulated training data)") == 4
    assert "+1.2%" in text
    assert text.count("programs (simulated)") == 2


def test_finished_levels_have_no_rows_of_labelling_errors(tmp_path):
    rows = [
        {"study": study, "evaluation": evaluation, "method": "mrin", "n": 0, "simulated": False}
        for study in ("people", "smb")
        for evaluation in ("explainability", "labelling_error")
    ]
    tables = {"summary": rows, "by_kind": rows[1::2], "prediction": [], "explainability": [], "labelling_error": []}
    tables["agent"] = [{"study": "people", "predictor": "agent", "n": 0, "simulated": False}]
    write_tables(Results(tmp_path), tables)
    actions, _, errors = summary_text(Results(tmp_path), ["people", "smb"], ["smb"]).partition("Labelling errors")
    assert ("smb" in actions, "smb" in errors, "people" in errors) == (True, False, True)
    assert "Labelling errors" not in summary_text(Results(tmp_path), ["people", "smb"], ["people", "smb"])
