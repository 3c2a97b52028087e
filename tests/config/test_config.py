import json

import msgspec
import pytest
import yaml
from click.testing import CliRunner

from mrin.cli.main import main
from mrin.config.runs import check_left_behind, load_runs
from mrin.config.schema import config_schema
from mrin.config.typed_yaml import read_typed
from mrin.errors import InputError
from mrin.paths import ROOT
from mrin.settings import Settings, Training, flattened
from mrin.tables import read_table, write_table


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def loaded(text, *assignments):
        (tmp_path / "config.yaml").write_bytes(text.encode())
        return load_runs([], assignments)[0].settings

    return loaded


def test_the_shipped_config_states_every_default(load):
    text = (ROOT / "config.yaml").read_text(encoding="utf-8")
    assert load(text) == load("") == Settings()
    every = flattened(Settings().some(*Settings.__struct_fields__)).keys()
    assert flattened(yaml.safe_load(text)).keys() == {key for key in every if "blackbox" not in key} | {"runs", "game"}


def test_the_schema_has_the_types_limits():
    schema = config_schema()["properties"]
    assert schema["training"]["properties"]["epochs"] == {"type": "integer", "minimum": 1, "maximum": 10_000}
    assert schema["training"]["properties"]["engine"] == {"type": "string", "enum": ["fused", "keras"]}
    assert schema["studies"]["items"]["required"] == ["name"]


def scalars(kind, keys=()):
    """The keys of each setting that holds one value, and values at and beyond its type's limits."""
    for each in getattr(kind, "types", [kind]):
        each = getattr(each, "type", each)
        if isinstance(each, msgspec.inspect.StructType):
            yield from (found for field in each.fields for found in scalars(field.type, (*keys, field.name)))
        elif isinstance(each, msgspec.inspect.IntType | msgspec.inspect.FloatType):
            limits = [limit for limit in (each.ge, each.gt, each.le, each.lt) if limit is not None]
            yield keys, [0.5, "many", *(limit + step for limit in limits or [0] for step in (-1, 0, 1))]
        elif isinstance(each, msgspec.inspect.LiteralType):
            yield keys, [*each.values, "another"]
        elif isinstance(each, msgspec.inspect.BoolType):
            yield keys, [True, False, 2]


def test_the_schema_takes_just_the_values_that_the_types_take():
    def outcome(read, *arguments):
        try:
            return read(*arguments)
        except (InputError, msgspec.ValidationError):
            return None

    settings = dict(scalars(msgspec.inspect.type_info(Settings)))
    assert {("seed",), ("training_seed",), ("training", "keep_steps"), ("blackbox", "rows")} <= settings.keys()
    for keys, values in settings.items():
        for value in values:
            for key in reversed(keys):
                value = {key: value}
            expected = value if outcome(msgspec.convert, value, Settings) else None
            assert outcome(read_typed, json.dumps(value), config_schema(), "test") == expected, value


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"trainig": {}}, "trainig"), ({"training": {"engine": "fusd"}}, "fusd"), ({"mrin": {"top_k": 0}}, "top_k")],
)
def test_settings_by_hand_are_held_to_the_same_types(changes, message, tmp_path):
    done = CliRunner().invoke(main, ["evaluate", "--results", str(tmp_path), "--settings", json.dumps(changes)])
    assert (done.exit_code, message in done.output) == (1, True)


def test_a_dotted_key_is_one_setting(load):
    settings = load("training.slope: 0.2\ntraining: {epochs: 9}", "training.epochs=2", "Training.Learning_Rate=0,5")
    assert settings.training == Training(epochs=2, slope=0.2, learning_rate=0.5)


@pytest.mark.parametrize("name", ["config.yml", "Config.YAML", "config.yaml.txt"])
def test_a_config_by_a_like_name_is_read_or_named(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text("seed: 7")
    assert load_runs()[0].settings.seed == 7
    (tmp_path / "config.yaml").write_text("seed: 8")
    with pytest.raises(InputError, match=f"there are both .*{name}"):
        load_runs()


def test_a_config_that_another_directory_leaves_behind_is_named(tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    (tmp_path / "config.yaml").write_text("seed: 0")
    check_left_behind(tmp_path, [])  # it changes nothing
    (tmp_path / "config.yaml").write_text("seed: 7")
    with pytest.raises(InputError, match=r"add: --configfile config\.yaml"):
        check_left_behind(tmp_path, [])
    check_left_behind(tmp_path, [tmp_path / "config.yaml"])


def test_runs_are_the_config_with_changes(load):
    load(
        """
seed: 4
training: {epochs: 2}
runs:
  - {name: a, exclude: [0215], training: {slope: 0.3}}
  - {name: rates, seed: 5, sweep: {training.learning_rate: [3e-6, 1e-5], training_seed: [0, 1]}}
"""
    )
    main_run, a, *rates = load_runs([], ["training.epochs=3"])
    assert (a.settings.exclude, a.settings.training, a.settings.agent_seed) == (("0215",), Training(3, slope=0.3), 4)
    assert [(run.name, run.settings.training.learning_rate, run.settings.agent_seed) for run in rates] == [
        ("rates-1", 3e-6, 0),
        ("rates-2", 3e-6, 1),
        ("rates-3", 1e-5, 0),
        ("rates-4", 1e-5, 1),
    ]
    assert rates[1].description(main_run) == {
        "run": "rates-2",
        "group": "rates",
        "variant": "training.learning_rate=3e-06",
        "changes": "seed=5, training_seed=1, training.learning_rate=3e-06",
        "seed": 5,
        "training_seed": 1,
    }


def test_a_study_may_be_named_in_a_script_with_vowel_signs(load):
    assert load("studies: [{name: हिंदी, logs: x}]").studies[0].name == "हिंदी"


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
        ("studies: [{name: a, simulate: {learn: true}}]", "learn: true, which needs partner: agent"),
        ("studies: [{name: a, simulate: {partner: agent, learn: true}}]", "learn: true, which needs agent: local"),
        ("studies: [{name: a, simulate: {partners: agent}}]", r"unknown key studies\[0\].simulate.partners"),
        ("epochs: 2", r"unknown key epochs; did you mean training.epochs or local.epochs\?"),
        ("training:\nepsilon: 1e-7", r"line 2: unknown key epsilon; did you mean training.epsilon\?"),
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
        ("studies: [{name: a}]", "either logs, levels or simulate"),
        ("studies: [{name: a, logs: x}, {name: A, logs: y}]", "two studies have the name"),
        ("studies: [{name: a, simulate: {partner: agent}, test: 0.5}]", "its test must be 1"),
        ("My study\nseed: 1", "line 2: this is not valid YAML.*must begin with #"),
        ("runs: [{name: Main}]", "two runs have the name main, which is the main run's"),
        ("runs: [{name: a-1}, {name: a, sweep: {seed: [1]}}]", "two runs have the name a-1"),
        ("runs: [{seed: 1}]", "'name' is a required property"),
        ("runs: [{name: ../a}]", "letters, digits"),
        ("runs: [{name: a, sweep: {training.epoch: [1]}}]", r"runs\[0\].sweep.training.epoch; did you mean epochs"),
        ("runs: [{name: a, sweep: {seed: 1}}]", "sweep.seed must be a list"),
        ("runs: [{name: a, sweep: {seed: [1, 1]}}]", "non-unique"),
        ("runs: [{name: a, runs: []}]", r"unknown key runs\[0\].runs"),
        ("runs: [{name: a, studies: [{name: s}]}]", "run a: study s must have either logs, levels or simulate"),
        (f"runs: [{{name: a, sweep: {{seed: {[*range(40)]}, training_seed: {[*range(40)]}}}}}]", "limit of 1,000 runs"),
        ("seed.x: 1", "unknown key seed.x"),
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
