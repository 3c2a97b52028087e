"""Finished levels as a study."""

import contextlib
import re
import shutil
from xml.etree import ElementTree

import pytest

from mrin.data.splitting import Splits
from mrin.errors import InputError
from mrin.logs.study import read_study
from mrin.settings import checked_settings
from mrin.tables import read_table
from tests.made_levels import drawn, in_the_framework, with_a_path, write_levels
from tests.workflow.inline import command, planned, run_inline, snapshot

CONFIG = """
studies:
  - {name: smb, levels: levels, test: [held, tiny]}
training: {epochs: 1}
evaluation: {resamples: 100}
runs: []
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("levels")
    levels = {"one/a.txt": drawn(1, 45), "two/a.txt": with_a_path(drawn(1, 45)), "Zoë 2.txt": drawn(2, 20)}
    levels |= {"held.txt": in_the_framework(drawn(3, 20)), "tiny.csv": ["2,15", "Coin,1,4,1,1"], "none.csv": ["100,15"]}
    write_levels(folder / "levels", levels)
    (folder / "config.yaml").write_text(CONFIG)
    run_inline(folder)
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def test_levels_alone_give_a_whole_run(finished):
    intake = {
        row["log"]: (row["split"], row["instances"], row["left_out"])
        for row in read_table(finished / "results/intake/smb.tsv")
    }
    assert intake == {
        "Zoë_2": ("training", "2", ""),
        "held": ("test", "2", ""),
        "none": ("training", "0", "all: it has nothing that the agent could add"),
        "one_a": ("training", "6", ""),
        "tiny": ("test", "1", ""),
        "two_a": ("training", "0", "all: it is the same level as one_a"),
    }
    study = read_study(finished / "results/studies/smb.json")
    assert (study.of_levels, study.simulated, study.errors) == (True, False, [])
    scored = read_table(finished / "results/evaluation/explainability.tsv")
    assert {row["instance"] for row in scored} >= {"held_x007"}
    page = (finished / "results/report.html").read_text(encoding="utf-8")
    assert "All of this data is from finished levels." in page
    assert "2 of its 6 finished levels, held out of training." in page
    assert not any(words in page for words in ("real logs", "in their logs", "AI turns"))
    assert {"supplied", "supplied data"} == set(re.findall(r'<span class="badge \w+">([^<]+)</span>', page))


def test_an_explanation_speaks_of_no_ai_or_designer(folder):
    assert "smb/" in command(folder, "explain", "held_x007", "--out", "a.svg")
    picture = " ".join(ElementTree.parse(folder / "a.svg").getroot().itertext())
    assert "The finished level has" in picture
    assert "designer" not in picture
    assert "the AI" not in picture


def test_only_a_training_level_is_cause_to_retrain(folder):
    before = snapshot(folder)
    assert "train" not in planned(folder, "train", config=["seed=5", "training_seed=0"])
    write_levels(folder / "levels", {"held.txt": drawn(4, 20)})
    assert planned(folder, "train") == {"tensors": 1}
    write_levels(folder / "levels", {"Zoë 2.txt": drawn(5, 20)})
    assert planned(folder, "train") == {"tensors": 1, "training-set": 1, "train": 1}
    assert snapshot(folder) == before


def test_the_steps_run_by_hand(folder):
    before = snapshot(folder)
    assert "Wrote" in command(folder, "tensors", "smb") + command(folder, "training-set")
    assert snapshot(folder)["studies/smb.json"] == before["studies/smb.json"]


def split(folder, *studies, **more):
    """The ids that each study trains on, and those that it tests on."""
    settings, splits = checked_settings({"studies": list(studies), **more}), Splits()
    with contextlib.chdir(folder):
        trained = {each.study: [log.id for log in each.logs] for each in splits.training(settings)}
        return trained, {name: each.test for name, each in splits.of(settings).items() if each.test}


@pytest.fixture
def corpus(tmp_path):
    levels = {f"plain/{name}.txt": drawn(name) for name in "abc"} | {"paths/a.txt": with_a_path(drawn("a"))}
    write_levels(tmp_path, levels | {"framework/lvl.txt": in_the_framework(drawn("b")), "other/d.txt": drawn("d")})
    return tmp_path


def test_copies_in_one_study_share_a_side(corpus):
    families, held = [["paths_a", "plain_a"], ["b", "lvl"], ["c"], ["d"]], []
    for seed in range(12):
        trained, tested = split(corpus, {"name": "s", "levels": ".", "test": 0.25}, seed=seed)
        assert set(trained["s"]) == {"paths_a", "b", "lvl", "c", "d"} - set(tested["s"])
        held.append(tested["s"])
    assert sorted(map(list, set(map(tuple, held)))) == sorted(families)
    listed = split(corpus, {"name": "s", "levels": ".", "test": ["LVL"]}, exclude=["plain_a", "s/d"])
    assert listed == ({"s": ["c"]}, {"s": ["b", "lvl"]})


@pytest.mark.parametrize(
    ("trained", "tested", "message"),
    [
        ({"levels": "plain"}, {"levels": "plain/c.txt"}, "add one/c to exclude"),
        ({"levels": "plain"}, {"levels": "paths"}, "plain/a.txt, which study one trains on, and paths/a.txt"),
        ({"levels": "plain"}, {"levels": "framework"}, "add one/b to exclude"),
        ({"simulate": {"levels": "plain"}}, {"levels": "framework"}, "b.txt, which study one builds toward and trains"),
        ({"levels": "plain"}, {"simulate": {"levels": "paths"}}, "a.txt, which study two builds toward and tests"),
    ],
)
def test_a_copy_across_studies_is_refused(corpus, trained, tested, message):
    with pytest.raises(InputError, match=message):
        split(corpus, {"name": "one", "test": 0} | trained, {"name": "two", "test": 1} | tested)


def test_what_is_no_leak_is_allowed(corpus):
    one, two = {"name": "one", "levels": "plain", "test": 0}, {"name": "two", "levels": "framework", "test": 1}
    assert split(corpus, one, two, exclude=["one/b"]) == ({"one": ["a", "c"]}, {"two": ["lvl"]})
    built = [{"name": f"s{test}", "simulate": {"participants": 1, "levels": "other"}, "test": test} for test in (0, 1)]
    assert split(corpus, one | {"test": ["c"]}, *built)[1] == {"one": ["c"], "s1": ["s1_01"]}


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"levels": "gone"}, "study s: gone: there is no such folder of levels"),
        ({"levels": "plain", "test": ["z"]}, "no level z to test on; its ids include a, b, c"),
        ({"levels": "other"}, "only one level"),
        ({"levels": "plain", "test": 1}, "the training set is empty"),
        ({"levels": "plain", "logs": "plain"}, "only one of them"),
        ({"levels": "plain", "scores": "a.csv"}, "take no scores"),
    ],
)
def test_a_wrong_study_is_refused(corpus, study, message):
    with pytest.raises(InputError, match=message):
        split(corpus, {"name": "s"} | study)
