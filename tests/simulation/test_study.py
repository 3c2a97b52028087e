import io
import os
import subprocess
import sys
from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrin.errors import InputError
from mrin.levels.files import level_files, read_level
from mrin.levels.level import Level, Object, in_window
from mrin.logs.labelling import FALSE_NEGATIVE, FALSE_POSITIVE, labelling_errors
from mrin.logs.replay import replay_log
from mrin.mario.sprites import SPRITES
from mrin.simulation.study import simulate_session, simulate_study
from mrin.simulation.terrain import floor


def rounds(participants):
    return [(f"{number:04}", round_) for number in range(participants) for round_ in "12"]


def replayed(folder):
    return [level for path in sorted(folder.glob("*/*.txt")) for level in replay_log(path).levels]


def texts(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.glob("*/*")}


def silly_partner(count):
    """Any sprite anywhere, even outside the window and the grid."""
    rng = Random(count)
    return lambda level, start: [
        Object(rng.choice(SPRITES).name, start + rng.randint(-2, 42), rng.randint(-1, 15)) for _ in range(count)
    ]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    simulate_study(folder, logs=rounds(22), seed=0)
    return replayed(folder)


@given(seed=st.integers(0, 10**6), count=st.sampled_from([None, None, 0, 1, 60]), ground=st.integers(0, 150))
def test_any_session_replays_to_the_level_that_the_simulator_held(tmp_path_factory, seed, count, ground):
    path = tmp_path_factory.getbasetemp() / "p-1.txt"
    with path.open("w") as log:
        held = simulate_session(
            log,
            "p",
            "1",
            seed=seed,
            level=Level(floor(0, ground), width=150) if seed % 2 else None,
            partner=None if count is None else silly_partner(count),
        )
    replay = replay_log(path)
    (level,) = replay.levels
    assert (replay.status, replay.warnings) == ("closed", [])
    assert level.objects == list(held)
    for turn in level.turns:
        assert in_window(turn.additions, turn.start) == turn.additions
        assert len(turn.additions) <= 30
        assert not {"Flag", "Mario"} & {placed.name for placed in turn.additions}


def test_a_study_has_the_papers_size_and_both_labelling_errors(study):
    sizes = [len(turn.additions) for level in study for turn in level.turns if turn.additions]
    assert len(sizes) / len(study) == pytest.approx(10.3, abs=0.5)
    assert 0.3 < sum(size > 10 for size in sizes) / len(sizes) < 0.5
    errors = Counter(error.kind for level in study for error in labelling_errors(level))
    assert 0.1 < errors[FALSE_POSITIVE] / len(sizes) < 0.8
    assert 0.05 < errors[FALSE_NEGATIVE] / errors[FALSE_POSITIVE] < 0.3


def test_finished_levels_have_a_start_an_end_and_most_sprites(study):
    for level in study:
        counts = Counter(placed.name for placed in level.objects)
        assert counts["Mario"] == counts["Flag"] == counts["Castle"] == 1
    assert len({placed.name for level in study for placed in level.objects}) >= 32


def test_a_designers_two_rounds_are_more_alike_than_two_designers(study):
    names = [{placed.name for placed in level.objects} for level in study]
    likeness = [len(a & b) / len(a | b) for a, b in zip(names, names[1:] + names[:1], strict=True)]
    assert sum(likeness[::2]) > 1.1 * sum(likeness[1::2])


def test_a_session_depends_on_its_seed_and_id_but_not_on_the_size_of_the_study(tmp_path):
    logs = [("Zoë b", "2b"), *rounds(1)]
    simulate_study(tmp_path / "few", logs=logs[:1], seed=0)
    simulate_study(tmp_path / "more", logs=logs[::-1], seed=0)
    simulate_study(tmp_path / "other", logs=logs[:1], seed=1)
    few, more, other = (texts(tmp_path / name) for name in ("few", "more", "other"))
    name = "Zoë b/Zoë b-2b.txt"
    assert few[name] == more[name] != other[name]
    assert len(set(more.values())) == 3


def test_logs_do_not_depend_on_hash_order(tmp_path):
    code = (
        "from pathlib import Path; from mrin.simulation.study import simulate_study;"
        f"simulate_study(Path(), logs={rounds(4)}, seed=0)"
    )
    for name in "12":
        (tmp_path / name).mkdir()
        env = os.environ | {"PYTHONHASHSEED": name}
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path / name, env=env, check=True)
    assert len(texts(tmp_path / "1")) == 8
    assert texts(tmp_path / "1") == texts(tmp_path / "2")


def test_levels_are_used_evenly_and_empty_ones_are_skipped(tmp_path):
    marks = [Object("Bar", 0, y) for y in (12, 13, 14)]
    simulate_study(tmp_path, logs=rounds(3), seed=0, levels=[Level(), *(Level([mark]) for mark in marks)])
    levels = replayed(tmp_path)
    assert [sum(mark in level.objects for level in levels) for mark in marks] == [2, 2, 2]
    assert all(len(level.objects) > 100 for level in levels)  # a tiny level is carried on


def test_levels_that_are_all_empty_are_refused(tmp_path):
    with pytest.raises(InputError, match="every level to build toward is empty"):
        simulate_study(tmp_path, logs=rounds(1), seed=0, levels=[Level()])


def test_a_given_partner_sees_the_level_and_window_that_the_log_shows(tmp_path):
    seen = []

    def partner(level, start):
        seen.append((list(level), start))
        level.add(Object("Coin", start, 14))  # must not reach the editor
        return [Object("Cloud", start + 20, 13)]

    simulate_study(tmp_path, logs=rounds(4), seed=0, partner=partner)
    assert seen == [(state, turn.start) for level in replayed(tmp_path) for turn, state in level.states()]
    assert 70 <= len(seen) <= 80


def test_designers_rebuild_a_stretch_of_each_real_level(shared_data):
    for path in level_files(shared_data / "vglc"):
        real = read_level(path)
        built = simulate_session(io.StringIO(), "p", "1", seed=path.name, level=real)
        assert any(
            all(each.shifted(-offset) in built for each in real if offset <= each.x < offset + 99)
            for offset in range(real.width - 99)
        )
