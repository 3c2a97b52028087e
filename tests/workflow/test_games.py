"""From a folder of another game's levels to new levels, their explanations and the editor, as a user goes there."""

import shutil
from contextlib import contextmanager
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

import mrin
from mrin.errors import InputError
from mrin.game.definition import MARIO, current_game, using_game
from mrin.levels.files import read_level
from mrin.levels.level import Object
from mrin.logs.recording import read_recording
from mrin.tables import read_table
from tests.made_games import tower_rows, write_levels
from tests.running import chromium
from tests.serve.clients import server_process
from tests.workflow.inline import command, planned, run_inline
from tests.workflow.studies import edit

WALL, LEDGE, GEM = "Number sign", "Equals sign", "Small g"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tower")
    write_levels(folder / "levels", (tower_rows(seed, 40 + 3 * seed) for seed in range(6)))
    command(folder, "init", "--levels", "levels")
    edit(folder / "game.yaml", "# jump: {height: 4, distance: 9}", "jump: {height: 3, distance: 8}")
    edit(folder / "game.yaml", 'character: "="', 'character: "=", platform: true')
    edit(folder / "game.yaml", "height: 32", "height: 16")
    edit(folder / "config.yaml", "epochs: 40", "epochs: 12")
    run_inline(folder)
    return folder


@pytest.fixture(scope="module")
def agent(folder):
    return mrin.load(folder / "results")


def test_both_agents_are_trained_explained_and_scored(folder):
    assert {row["run"] for row in read_table(folder / "results/comparison.tsv")} == {"main", "local"}
    instance = next((folder / "results/explanations/levels").iterdir()).stem
    for run in "main", "local":
        assert ", rows " in command(folder, "explain", instance, "--run", run)
    assert "--start must be a column from 0 to 0 and a row from 0 to 24" in command(
        folder, "explain", "levels/level 1.txt", "--start", "0,30", fails=True
    )


def test_the_art_and_the_jump_retrain_nothing(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    edit(copy / "game.yaml", "platform: true,", "platform: true, shape: rope,")
    assert planned(copy).keys() == {"report"}
    edit(copy / "game.yaml", "distance: 8", "distance: 9")
    assert "activations" in (steps := planned(copy)) and not {"train", "tensors", "fit"} & steps.keys()


def test_generated_levels_follow_the_rules_of_the_training_levels(agent):
    levels = agent.generate(6, height=60)
    ledges = [each for level in levels for each in level.objects if each.name == LEDGE]
    gems = [each for level in levels for each in level.objects if each.name == GEM]
    assert levels.passable == 1 and levels.divergence < 0.1 and len({str(level) for level in levels}) == 6
    assert np.mean([Object(LEDGE, x, y - 1) in ledges for _, x, y in gems]) > 0.9 and len(ledges) / len(
        gems
    ) == pytest.approx(4, abs=0.4)
    assert str(agent.generate(2, height=60)[1]) == str(levels[1]) != str(agent.generate(2, height=60, seed=1)[1])
    assert current_game() is MARIO


def test_a_given_level_is_continued_and_stays_as_it_is(agent):
    opening = "\n".join(tower_rows(99, 11))
    assert str(agent.generate(level=opening, height=30)[0]).split()[-11:] == opening.split()
    with pytest.raises(InputError, match="does not fit"):
        agent.generate(level=opening, height=8)
    with pytest.raises(InputError, match="already fills 10 by 11 cells"):
        agent.generate(level=opening, height=11)


def test_a_generated_tile_that_is_no_guess_is_taught_by_its_like(agent):
    level = agent.generate()[0]
    ledge_at = {GEM: (0, 1), LEDGE: (1, 0)}  # the rules put a gem above a ledge, and a ledge's next cell beside it
    sure = (
        each
        for each in level.objects
        if (step := ledge_at.get(each.name)) and Object(LEDGE, each.x - step[0], each.y - step[1]) in level.objects
    )
    asked = list(sure)[::9]
    assert [agent.explain(level, each).teachers[0].object.name for each in asked] == [each.name for each in asked]


def test_a_turn_can_be_asked_for_explained_and_pictured(agent):
    turn = agent.suggest([(WALL, x, 0) for x in range(10)], seed=3)
    assert len(turn.level.objects) == 10 + len(turn.additions) > 10
    explanation = agent.explain(turn)
    assert explanation.additions == turn.additions and explanation.teachers[0].study == "levels"
    for each in turn, turn.level, explanation:
        assert ElementTree.fromstring(each._repr_svg_()).tag.endswith("svg")
    with pytest.raises(InputError, match="unknown sprite 'Goomba'"):
        agent.suggest([("Goomba", 1, 1)])


def test_the_command_writes_levels_measures_and_a_page_and_replaces_nothing(folder, agent):
    assert "can cross 100%" in command(folder, "generate", "--count", 3, "--out", "new <b>")
    out = folder / "new <b>"
    assert (out / "level_002.txt").read_text() == str(agent.generate(2)[1])
    assert [row["level"] for row in read_table(out / "measures.tsv")] == ["level_001", "level_002", "level_003"]
    command(folder, "generate", "--count", 3, "--out", out.name)
    assert "--overwrite" in command(folder, "generate", "--count", 3, "--seed", 1, "--out", out.name, fails=True)
    assert "only the local agent builds" in command(folder, "generate", "--run", "main", fails=True)
    with chromium() as browser:
        page, errors = browser.new_page(), []
        page.on("pageerror", errors.append)
        page.goto((out / "index.html").as_uri())
        page.locator(".whole use[href='#sprite-2']").first.click(force=True)
        words = page.locator(".command").first.inner_text()
        page.locator(".copy summary").first.click()
        expect(page.locator(".copy svg.level")).to_have_count(2)
        page.goto((folder / "results/report.html").as_uri())
        expect(page.locator("#typical .panels figure")).not_to_have_count(0)
    assert not errors and words.startswith(f"mrin explain 'new <b>/level_001.txt' --run local --addition '{GEM} at ")
    assert "The step that builds it" in command(
        folder, "explain", out / "level_001.txt", "--run", "local", "--addition", words.split("'")[-2]
    )


@contextmanager
def editing(folder, sessions):
    """The editor's page, in which Ann has begun. An error in it fails the test."""
    with chromium() as browser, server_process(folder / "results", sessions, "--run", "local") as server:
        page, errors = browser.new_page(viewport={"width": 1366, "height": 768}), []
        page.on("pageerror", errors.append)
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(server.page)
        page.get_by_label("Name or participant id").fill("Ann")
        page.get_by_role("button", name="Start", exact=True).click()
        page.locator("#who:has-text('Ann-1')").wait_for()
        yield page
    assert not errors


def test_the_keys_move_up_a_tall_level_and_the_view_keeps_its_place(folder, tmp_path):
    (tmp_path / "opening.txt").write_text("\n".join(tower_rows(99, 8)))
    with editing(folder, tmp_path / "sessions") as page:
        cursor = page.locator("#cursor .cursor")

        def row_after(key):
            page.keyboard.press(key)
            expect(cursor).to_be_in_viewport()
            return int(page.inner_text("#hint").split(", ")[1])

        assert row_after("PageUp") > 20 and row_after("PageDown") == 0
        page.set_viewport_size({"width": 1366, "height": 1100})  # so the cells grow
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        expect(cursor).to_be_in_viewport()
        page.evaluate("document.getElementById('stage').scrollTop = 0")
        assert row_after("ArrowUp") > 20  # the cursor joins the view, and does not pull it back down
        page.locator("#file").set_input_files(tmp_path / "opening.txt")
        expect(page.locator("#level > svg > use[href^='#sprite']").first).to_be_in_viewport()


def test_the_editor_marks_where_a_player_is_stuck_tries_again_and_its_sessions_are_data(folder, agent, tmp_path):
    opening = ["." * 10, "====......", *["." * 10] * 6, *tower_rows(99, 8)]
    (tmp_path / "opening.txt").write_text("\n".join(opening))
    with editing(folder, tmp_path / "sessions") as page:
        page.locator("#file").set_input_files(tmp_path / "opening.txt")
        assert page.locator("#stuck").get_attribute("data-cell").endswith(",8")  # on top of the wall
        page.keyboard.press("Control+z")
        (tmp_path / "opening.txt").write_text("\n".join(opening[8:]))
        page.locator("#file").set_input_files(tmp_path / "opening.txt")
        page.locator("#level use[href='#sprite-2']").first.wait_for()
        page.keyboard.press("t")
        page.get_by_role("button", name="Try again").click()
        expect(page.locator("#turns option")).to_have_count(2)
        page.locator("#additions button").first.click()
        expect(page.locator("#strength")).to_contain_text("chance that a finished level has this")
        expect(page.locator("#stuck")).to_have_count(0)
        with page.expect_download() as download:
            page.get_by_role("button", name="Save", exact=True).click()
        shutil.copy(download.value.path(), tmp_path / "saved.txt")
        page.get_by_role("button", name="Finish").click()
        expect(page.locator("#done")).to_be_visible()
    first, second = (
        {e.object for e in turn.additions}
        for turn in read_recording(tmp_path / "sessions/Ann/Ann-1.txt").turns.values()
    )
    assert first != second and first & second  # the walls come again
    with using_game(agent.game):
        assert set(read_level(tmp_path / "saved.txt")) == {*read_level(tmp_path / "opening.txt"), *second}
    assert "AI turns: 2" in command(tmp_path, "inspect", "sessions/Ann/Ann-1.txt")
    assert "both" in command(tmp_path, "analyse") and (tmp_path / "analysis/conditions.html").exists()
    copy = shutil.copytree(folder, tmp_path / "copy")
    run_inline(
        copy, "tensors", "--run", "main", config=[f"studies=[{{name: live, logs: {tmp_path / 'sessions'}, test: 0}}]"]
    )
    assert next(row["instances"] for path in copy.rglob("intake/live.tsv") for row in read_table(path)) == "2"
