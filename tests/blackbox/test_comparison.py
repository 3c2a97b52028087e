import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from mrin.blackbox import BlackBox, permutation_importance
from mrin.blackbox.comparison import synthetic
from mrin.blackbox.comparison.datasets import load_builtin
from mrin.blackbox.comparison.evaluation import drop_and_refit, evaluate
from mrin.blackbox.settings import BlackboxSettings
from mrin.cli.main import main
from mrin.report.blackbox import grade

QUICK = {"models": ["network"], "seeds": 2, "rows": 20, "budget": 100}
AGENT = "sprite\timportance\tspread\tsimulated\nGround\t0.5\t0.1\ttrue\nKoopa 2\t-0.01\t0\tTrue\n"


def blackbox(*arguments):
    return CliRunner().invoke(main, ["blackbox", *map(str, arguments)])


def test_the_true_importances_are_those_of_the_true_function():
    table, _ = synthetic.sample(correlated=False, seed=0)
    found = permutation_importance(BlackBox(synthetic.true_function, table.to_numpy()))
    np.testing.assert_allclose(found.mean, synthetic.IMPORTANCES, rtol=0.12)


@pytest.mark.parametrize(("model", "fooled"), [(synthetic.TRUE, False), (synthetic.NEAR_DATA, True)])
def test_only_methods_that_leave_the_data_are_fooled_by_a_model_that_is_right_on_it(model, fooled):
    data = load_builtin("synthetic_correlated", seed=0)
    evaluation = evaluate(data, model, BlackboxSettings(seeds=2, budget=100), seed=0)
    errors = {m.method: m.value for m in evaluation.measures if m.measure == "error"}
    assert errors["ale"] < 0.15
    for method in "partial_dependence", "ice", "importance":
        assert errors[method] > 0.5 if fooled else errors[method] < 0.2


def test_refitting_finds_nothing_lost_without_the_unused_feature():
    lost = drop_and_refit(load_builtin("synthetic_independent", seed=0), "svm", seed=0).scores
    assert (lost.argmax(), lost.argmin()) == (0, 1)
    assert abs(lost[1]) < 0.05


def test_settings_without_any_dataset_give_a_page_that_says_so(tmp_path):
    assert blackbox("--settings", '{"builtin": []}', "--out", tmp_path).exit_code == 0
    assert "There is no dataset to explain" in (tmp_path / "index.html").read_text()


def test_grades_run_either_way():
    assert [grade("error", value) for value in (0.1, 0.4, 0.9, None)] == ["works", "", "fails", ""]
    assert [grade("agreement", value) for value in (0.9, 0.5, -0.2)] == ["works", "", "fails"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("blackbox"), np.random.default_rng(0)
    own = pd.DataFrame({"<script>$a$": rng.normal(size=80), "=town": rng.choice(["a", "b"], 80), "same": 1})
    own.assign(y=np.where(own.iloc[:, 0] + (own["=town"] == "a") > 0.5, "yes", "no")).to_csv(folder / "own.csv")
    (folder / "agent.tsv").write_text(AGENT)
    datasets = [{"name": "own", "path": str(folder / "own.csv"), "target": "y"}]
    settings = json.dumps(QUICK | {"builtin": ["synthetic_correlated", "iris"], "datasets": datasets})
    for step in ["--only", "tables"], ["--only", "page", "--agent-table", folder / "agent.tsv"]:
        assert not (folder / "index.html").exists()
        result = blackbox("--settings", settings, "--out", folder, *step)
        assert result.exit_code == 0, result.output
    return folder


def test_the_tables(results):
    measures = pd.read_csv(results / "measures.tsv", sep="\t").query("dataset == 'own'")
    for measure in "agreement", "stability", "seconds", "evaluations":
        assert measures[(measures.measure == measure) & (measures.method != "refit")].value.count() == 5
    assert measures.query("measure == 'validity'").value.item() == 1
    scores = pd.read_csv(results / "features.tsv", sep="\t").query("dataset == 'own' and method != 'refit'")
    assert set(scores.query("score != 0").feature) == {"<script>$a$", "'=town"}
    iris = pd.read_csv(results / "iris.tsv", sep="\t", index_col="model")
    assert iris.turns_at["the source"] == 2.94
    assert 1.9 < iris.turns_on_the_way["network"] < 3.3  # in the gap between the two species


def test_the_page_is_one_offline_file_in_which_text_stays_text(results):
    page = (results / "index.html").read_text()
    assert "&lt;script&gt;$a$" in page and "<script" not in page
    assert not re.search(r'(src|href)="(?!#|data:)', page)
    assert re.search(r'Which sprites matter to the agent\s*<span class="badge simulated">', page)
    figures = list((results / "figures").glob("*.svg"))
    assert (len(figures), page.count("<figure")) == (11, 7)  # the page draws a table's own charts itself
    assert all(ElementTree.parse(path).getroot().tag.endswith("svg") for path in figures)
    assert all(path.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for path in figures)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("{", "settings are wrong"),
        ('{"seed": 1}', "unknown field `seed`"),
        ('{"datasets": [{"name": "../x", "path": "a", "target": "y"}]}', "datasets[0].name"),
        ('{"datasets": [{"name": "Iris", "path": "a", "target": "y"}]}', "two datasets are called 'iris'"),
    ],
)
def test_bad_settings_stop_the_command_before_it_writes(tmp_path, settings, message):
    result = blackbox("--settings", settings, "--out", tmp_path / "out")
    assert (result.exit_code, message in result.output, (tmp_path / "out").exists()) == (1, True, False)


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "expected rows under"), (AGENT.replace("0.1", "much"), "line 2: expected a sprite")],
)
def test_a_bad_agent_table_is_named(tmp_path, text, message):
    (tmp_path / "agent.tsv").write_text(text)
    result = blackbox("--agent-table", tmp_path / "agent.tsv", "--out", tmp_path)
    assert (result.exit_code, message in result.output) == (1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["agent.tsv"]
