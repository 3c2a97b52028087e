import msgspec
import pytest

from mrin.errors import InputError
from mrin.paths import ROOT
from mrin.settings import Settings
from mrin.tables import read_table, write_table
from mrin.wiring.config import _schema, load_settings


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def loaded(text, *assignments):
        (tmp_path / "config.yaml").write_bytes(text.encode())
        return load_settings([], assignments)

    return loaded


def test_the_shipped_config_and_the_schema_state_the_defaults(load):
    assert load((ROOT / "config.yaml").read_text(encoding="utf-8")) == load("") == Settings()
    schema = _schema("config.schema.yaml")["properties"]
    for key, section in msgspec.to_builtins(Settings()).items():
        if isinstance(section, dict) and section:
            assert list(schema[key]["properties"]) == list(section)


def test_ids_stay_text_and_numbers_are_numbers(load):
    settings = load("studies: [{name: 2018, logs: 007, test: [0215, no, 1e3]}]\ntraining: {learning_rate: 1e-4}")
    (study,) = settings.studies
    assert (study.name, study.logs, study.test) == ("2018", "007", ("0215", "no", "1e3"))
    assert settings.training.learning_rate == 1e-4


def test_a_config_as_people_type_it(load):
    clean = load("studies: [{name: a, logs: x, test: 0.25}]\ntraining: {engine: keras, keep_steps: true, epochs: 2}")
    messy = "\ufeff# Title\r\n\r\nStudies:\r\n- Name: a\r\n  logs: x\r\n  scores:\r\n  test: 0,25\r\nmrin:\r\n"
    assert load(messy + "TRAINING: {engine: Keras, keep_steps: Yes, epochs: 2.0}") == clean


def test_mappings_merge_and_lists_replace(load):
    settings = load(
        "training: {epochs: 2, slope: 0.2}",
        "training={epochs: 3}",
        "studies=[{name: a, logs: x, test: [01]}]",
    )
    assert (settings.training.epochs, settings.training.slope) == (3, 0.2)
    assert [study.test for study in settings.studies] == [("01",)]


def test_anchors_and_merge_keys(load):
    settings = load("studies:\n- &a {name: a, logs: x, test: 0}\n- {<<: *a, name: b}")
    assert [(study.name, study.logs) for study in settings.studies] == [("a", "x"), ("b", "x")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "seed: 0\ntraining: {epoch: 2}",
            "config.yaml, line 2: unknown key training.epoch; did you mean epochs",
        ),
        ("studies: [{name: a, simulate: {partners: agent}}]", r"unknown key studies\[0\].simulate.partners"),
        ("blackbox: {zzz: 1}", "unknown key blackbox.zzz; the keys here are"),
        ("seed: 1\nseed: 2", "line 2: seed is set twice"),
        ("training: {epochs: 0}", "training.epochs: 0 is less than the minimum"),
        ("training: {epochs: 1.5}", "must be a whole number, not '1.5'"),
        ("training:\n  epochs: 1,000", "must be a whole number"),
        ("training: {learning_rate: nan}", "must be a number"),
        ("training: {engine: torch}", "'torch' is not one of"),
        ("studies: [{name: a, logs: x, test: 0001}]", "a list of quoted ids"),
        ("studies: [{name: a, logs: x, test: 215}]", "a list of quoted ids"),
        ("studies: [{name: ../a, logs: x}]", "letters, digits"),
        ("studies: [{name: a}]", "either logs or simulate"),
        ("studies: [{name: a, logs: x}, {name: A, logs: y}]", "two studies have the name"),
        ("studies: [{name: a, simulate: {partner: agent}, test: 0.5}]", "its test must be 1"),
        ("My study\nseed: 1", "line 2: this is not valid YAML.*must begin with #"),
        ("- 1", "the config must be a mapping"),
        ("training: &a {<<: *a}", "nested too deeply"),
        ("seed: " + "[" * 5000, "nested too deeply"),
        ("seed: \x01", "not valid YAML"),
    ],
)
def test_a_fault_is_named(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_text_in_a_table_does_not_become_a_formula(tmp_path):
    write_table(tmp_path / "t.tsv", ["a", "b", "c"], [{"a": "=1+1", "b": -0.5, "c": "x\ty"}])
    assert read_table(tmp_path / "t.tsv") == [{"a": "=1+1", "b": "-0.5", "c": "x\ty"}]
    assert "\n'=1+1\t-0.5\t" in (tmp_path / "t.tsv").read_text()


@pytest.mark.parametrize("logs", [r'"\U99999999"', r'"\U00110000"', r'"a\0"', r'"\ud800"', "~no-such-user/logs"])
def test_a_path_that_cannot_exist_is_refused(load, logs):
    with pytest.raises(InputError, match=r"config\.yaml"):
        load(f"studies: [{{name: a, logs: {logs}}}]")


def test_aliases_cannot_multiply_the_work(load):
    with pytest.raises(InputError, match="over the limit of 10,000 values"):
        load("studies:\n- &a {name: a, test: [" + "a," * 200 + "]}\n" + "- *a\n" * 99)
