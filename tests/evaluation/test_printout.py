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
    write_tables(Results(tmp_path), tables)
    text = summary_text(Results(tmp_path), real=["people"])
    assert text.count("people (simulated training data)") == 3
    assert text.count("programs (simulated)") == 2
