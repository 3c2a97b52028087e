"""The explorer, in real Chromium."""

import json
import re
from dataclasses import replace
from random import Random

import pytest
from msgspec import structs

from mrin.levels.level import Box, Object
from mrin.levels.overlap import match_patches
from mrin.logs.final_level import FinalLevel, Stay
from mrin.logs.study import ErrorExample
from mrin.report.explorer import explorer_data
from tests.report.made_up import changed, with_explanation, with_table

STEP_THROUGH = """() => {
  const read = () => [
    [...panels.querySelectorAll(".whole figcaption")].at(-1).textContent,
    panels.querySelectorAll("use[href='#mark-patch']").length,
  ];
  const seen = [read()];
  while (!next.disabled) {
    next.click();
    seen.push(read());
  }
  return seen;
}"""
SPRITES_OF_PANELS = """() => [...panels.children].map((figure) =>
  [...figure.querySelectorAll("use[href^='#sprite']")].map((use) =>
    [use.href.baseVal, use.x.baseVal.value / 16, -(use.y.baseVal.value + use.height.baseVal.value) / 16].join()))"""


def sprites(objects, columns=range(2000)):
    shown = (each for each in objects if columns.start - each.sprite.width < each.x < columns.stop)
    return {f"#sprite-{each.sprite.channel},{each.x},{each.y}" for each in shown}


def with_many_errors(contents, count):
    """Coins that come one by one into a level, and go in the same order; every third is called a false negative."""
    coins = [Object("Coin", index // 15, index % 15) for index in range(count)]
    stays = [Stay(coin, index + 1, count + index + 1) for index, coin in enumerate(coins)]
    instance = contents.explanations[0].instance
    errors = [
        ErrorExample("false_positive" if index % 3 else "false_negative", coin, instance, "coins", index, stay.went)
        for index, (coin, stay) in enumerate(zip(coins, stays, strict=True))
    ]
    level = FinalLevel("coins", "someone", max(100, count // 15 + 1), [], stays)
    more = changed(contents, errors=errors, levels=contents.studies["tiny"].levels | {"coins": level})
    return with_table(more, "labelling_error", [])


def scored_with_ranks(contents):
    scored = {row["instance"] for row in contents.tables["explainability"]}
    return next(
        each
        for each in contents.explanations
        if each.instance in scored and each.scored["influence"].opponents and each.scored["influence"].instances[1:]
    )


@pytest.mark.parametrize(("view", "table"), [("tests", "explainability"), ("errors", "labelling_error")])
def test_the_highlighted_patches_are_those_of_the_score(visit, contents, view, table):
    page = visit(contents)
    page.click(f"button[value={view}]")
    page.select_option("[name=outcome]", "scored")
    page.select_option("[name=order]", "id")
    for method in contents.methods:
        page.click(f"button[value={method}]")
        page.select_option("[name=study]", "tiny")
        rows = [r for r in contents.tables[table] if r["method"] == method and r["outcome"] != "skipped"]
        assert rows
        for row, (caption, highlighted) in zip(rows, page.evaluate(STEP_THROUGH), strict=True):
            *_, matched, _, total, _ = caption.split()
            assert row["level"] in caption
            assert int(matched) / int(total) == pytest.approx(float(row["overlap"]), abs=1e-5)
            assert highlighted == 2 * int(matched)


def test_stepping_sorting_and_filtering(visit, contents):
    page = visit(contents)
    rows = [row for row in contents.tables["explainability"] if row["method"] == "influence"]
    ranked = sorted(rows, key=lambda row: -float(row["overlap"]))
    assert page.inner_text("#name") == ranked[len(ranked) // 2]["instance"]
    page.locator("#list button").first.click()
    assert page.inner_text("#name") == ranked[0]["instance"]
    page.select_option("[name=order]", "lowest")
    assert page.inner_text("#name") == min(rows, key=lambda row: float(row["overlap"]))["instance"]
    page.locator("#list button").first.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    assert page.inner_text("#position") == f"3 of {len(contents.explanations)}"

    explanation = next(
        each
        for each in reversed(contents.explanations)
        if each.scored["influence"].opponents and each.scored["influence"].instances[1:]
    )
    page.fill("[name=search]", explanation.instance.upper())
    page.click("#supporters button:text('2')")
    assert explanation.scored["influence"].instances[1].instance in page.inner_text("#panels")
    page.click("#opponents button:text('1')")
    assert explanation.scored["influence"].opponents[0].instance in page.inner_text("#panels")
    page.click("button[value=mrin]")
    assert f"{explanation.mrin.instance}, {explanation.mrin.votes} of" in page.inner_text("#panels")
    page.check("#suggest input")
    marked = page.locator("#panels figure").first.locator("use[href='#mark-added']")
    assert marked.count() == len(explanation.suggestions)
    page.fill("[name=search]", "no such id")
    assert page.inner_text("#nothing") == "No example fits these choices."


def test_the_page_pairs_patches_as_python_does(visit, contents):
    page, random = visit(contents), Random(0)

    def scattered(count, columns):
        cells = [(random.choice(["Coin", "Block"]), random.choice(columns), random.randrange(15)) for _ in range(count)]
        return sorted({Object(*cell) for cell in cells})

    for size in 1, 2, 3, 4:
        action, level = scattered(25, range(25, 75)), scattered(30, range(100))
        expected = match_patches(action, level, Box(0, 0, 100, 15), start=30, size=size)
        arguments = [{"objects": action, "start": 30, "width": 40}, {"objects": level, "width": 100}, size]
        found = page.evaluate("all => Patches.match(...all)", arguments)
        pairs = {(tuple(a), tuple(b)) for a, b in zip(found["inAction"], found["inLevel"], strict=True)}
        assert pairs == set(zip(expected.in_action, expected.in_level, strict=True)) != set()
        assert found["total"] == expected.total


@pytest.mark.parametrize("view", ["tests", "errors"])
def test_a_method_keeps_the_example_under_any_filter(visit, contents, view):
    table = "explainability" if view == "tests" else "labelling_error"
    rows = [row | {"outcome": "win" if row["method"] == "influence" else "loss"} for row in contents.tables[table]]
    page = visit(with_table(contents, table, rows), address=f"#view={view}&show=win")
    name, lead = page.inner_text("#name"), page.inner_text("#verdict").partition("By ")[0]
    page.click("button[value=mrin]")
    for _ in "now", "after a reload":
        assert page.inner_text("#nothing") == "No example fits these choices."
        assert page.inner_text("#name") == name
        assert re.fullmatch(f"{lead}By mrin, .*: a loss.", page.inner_text("#verdict"))
        page.reload()
    page.click("button[value=influence]")
    assert page.inner_text("#list [aria-pressed=true] bdi") == name
    page.select_option("[name=outcome]", "loss")
    assert not page.is_visible("#name")
    page.click("button[value=mrin]")
    assert page.is_visible("#name")


def test_the_list_scrolls_to_every_row_and_stays_under_the_pointer(visit, contents):
    page = visit(with_many_errors(contents, 1500), address="#at=explorer&view=errors")
    box = page.locator("#list").bounding_box()
    for top in 0, 20_007, 10**6:
        page.evaluate("top => list.scrollTo(0, top)", top)
        for y in box["y"] + 3, box["y"] + box["height"] - 3:
            under = f"document.elementFromPoint({box['x'] + 40}, {y}).closest('#list button')"
            text = page.wait_for_function(f"{under}?.querySelector('small').textContent").json_value()
            before = page.evaluate("[list.scrollTop, scrollY]")
            page.mouse.click(box["x"] + 40, y)
            assert page.evaluate("[list.scrollTop, scrollY]") == before
            assert page.evaluate(f"{under}.ariaPressed") == "true"
            assert page.inner_text("#verdict").startswith(f"A {text}.")
    assert page.inner_text("#position") == "1,500 of 1,500"
    page.keyboard.press("Home")
    assert (page.inner_text("#position"), page.evaluate("list.scrollTop")) == ("1 of 1,500", 0)


def test_labelling_errors_are_found_by_their_kind(visit, contents):
    page = visit(with_many_errors(contents, 30), address="#view=errors")

    def listed():
        return page.locator("#list small").all_inner_texts()

    page.select_option("[name=kind]", "false_negative")
    negatives = listed()
    assert (len(negatives), negatives[1]) == (10, "false negative: Coin at 0, 3")
    page.select_option("[name=kind]", "")
    for text in "False negative", "false_negative", "negative coin":
        page.fill("[name=search]", text)
        assert listed() == negatives
    page.fill("[name=search]", "coin at 1, 2")
    assert listed() == ["false positive: Coin at 1, 2"]
    page.fill("[name=search]", "")
    page.select_option("[name=kind]", "false_positive")
    page.click("button[value=tests]")
    assert not page.is_visible("[name=kind]")
    assert page.locator("#list button").count() == len(contents.explanations)


def test_the_d_state_is_what_the_two_pictures_differ_in(visit, contents):
    ground, coin, block = Object("Ground", 1, 0), Object("Coin", 5, 5), Object("Block", 9, 4)
    kinds = {"false_positive": 4, "false_negative": 6}  # the coin comes at 3, goes at 4, and is back at 6
    stays = [Stay(ground, 1, None), Stay(block, 2, 5), Stay(coin, 3, 4), Stay(coin, 6, None)]
    levels = contents.studies["tiny"].levels | {"edited": FinalLevel("edited", "someone", 100, [ground, coin], stays)}
    instance = contents.explanations[0].instance
    errors = [ErrorExample(kind, coin, instance, "edited", 2, moment) for kind, moment in kinds.items()]
    page = visit(with_table(changed(contents, errors=errors, levels=levels), "labelling_error", []))
    page.click("button[value=errors]")
    for states in ([ground, block], [ground, block], []), ([ground, block], [ground, coin], [block, coin]):
        assert list(map(set, page.evaluate(SPRITES_OF_PANELS)[:3])) == list(map(sprites, states))
        page.locator("#list button").last.click()
    d_state = page.locator("#panels figure").nth(2)
    marks = {kind: d_state.locator(f"use[href='#mark-{kind}']").get_attribute("x") for kind in ("added", "removed")}
    assert marks == {"added": str(16 * coin.x), "removed": str(16 * block.x)}
    assert "1 object added and 1 removed" in d_state.inner_text()
    assert page.locator("#key > span").all_inner_texts()[:2] == ["Added", "Removed"]


def test_the_page_derives_the_states_that_python_does(visit, contents):
    study, page = contents.studies["tiny"], visit(contents, address="#sort=id")
    page.locator("#list button").first.click()
    for explanation in contents.explanations[:4]:
        instance = contents.instances["tiny", explanation.instance]
        expected = sprites(
            study.state_objects(instance) + instance.additions, range(instance.start, instance.start + 40)
        )
        assert set(page.evaluate(SPRITES_OF_PANELS)[0]) == expected
        page.keyboard.press("ArrowDown")
    page.click("button[value=errors]")
    page.locator("#list button").first.click()
    for error in study.errors[:4]:
        start = max(0, min(error.object.x - 20, 60))
        near = [sprites(state(error), range(start, start + 40)) for state in (study.i_state, study.c_state)]
        assert list(map(set, page.evaluate(SPRITES_OF_PANELS)[:3])) == [*near, sprites(study.d_state(error))]
        page.keyboard.press("ArrowDown")


def test_the_data_grows_with_the_errors_and_not_with_their_states(contents):
    small, large = (len(json.dumps(explorer_data(with_many_errors(contents, n), None))) for n in (1000, 4000))
    assert (large - small) / 3000 < 80  # bytes for an error, whose level holds thousands of objects


def test_the_verdict_is_of_the_level_on_show(visit, contents):
    explanation = scored_with_ranks(contents)
    instance = contents.instances["tiny", explanation.instance]
    page = visit(contents, address=f"#example={instance.id}")

    def overlap(action, source):
        level = contents.studies["tiny"].levels[source.level]
        return match_patches(action, level.objects, level.area, start=instance.start).ratio

    def said():
        text = page.inner_text("#verdict")
        whose, figure = re.match(r"By (.*) has an overlap of ([\d.]+) ", text).groups()
        return whose, pytest.approx(float(figure), abs=5.01e-4), bool(re.search("a (win|loss|tie)", text))

    first, second, *_ = explanation.scored["influence"].instances
    assert said() == ("influence, the level of responsible instance 1", overlap(instance.additions, first), True)
    page.click("#supporters button:text('2')")
    assert said() == ("influence, the level of responsible instance 2", overlap(instance.additions, second), False)
    page.click("#opponents button:text('1')")
    opponent = explanation.scored["influence"].opponents[0]
    assert said() == ("influence, the level of opponent 1", overlap(instance.additions, opponent), False)
    page.click("button[value=mrin]")
    voted = explanation.mrin.instances[0]
    assert said() == ("mrin, the level of responsible instance 1", overlap(instance.additions, voted), True)
    page.check("#suggest input")
    assert said()[1:] == (overlap([each.object for each in explanation.suggestions], voted), False)
    assert "random" not in page.inner_text("#verdict")


def test_a_mean_of_several_levels_is_not_given_as_the_first_levels(visit, contents):
    evaluation = structs.replace(contents.settings.evaluation, responsible_levels=3)
    rows = [row | {"overlap": "0.98765", "outcome": "win"} for row in contents.tables["explainability"]]
    settings = structs.replace(contents.settings, evaluation=evaluation)
    page = visit(replace(with_table(contents, "explainability", rows), settings=settings))
    own, _, mean = page.inner_text("#verdict").partition("The evaluation scores")
    assert "0.988" not in own
    assert mean == " the mean of the top 3 levels, 0.988: a win."


def test_scores_are_rounded_once(visit, contents):
    explanation = scored_with_ranks(contents)
    # By way of four digits, these would be 0.01235 and −0.001255 first.
    scores = {"instances": 0.0123499, "opponents": -0.00125499}
    sources = {
        key: [structs.replace(getattr(explanation.scored["influence"], key)[0], score=scores[key])] for key in scores
    }
    answer = structs.replace(explanation.scored["influence"], **sources)
    rows = [row | {"overlap": "0.44549"} for row in contents.tables["explainability"]]
    exact = with_table(
        with_explanation(contents, structs.replace(explanation, scored={"influence": answer})), "explainability", rows
    )
    page = visit(exact, address=f"#example={explanation.instance}")
    assert "influence 0.0123\n" in page.inner_text("#panels")
    assert "overlap of 0.445 " in page.inner_text("#verdict")
    assert "0.445 " in page.inner_text("#list [aria-pressed=true]")
    page.click("#opponents button")
    assert "influence −0.00125\n" in page.inner_text("#panels")


def test_a_state_that_activates_nothing_has_no_answer(visit, contents):
    explanation = scored_with_ranks(contents)
    nobody = dict.fromkeys(["study", "instance", "level", "filter"]) | {"instances": [], "levels": [], "voters": 0}
    silent = structs.replace(explanation, mrin=structs.replace(explanation.mrin, **nobody))
    page = visit(with_explanation(contents, silent), address=f"#example={explanation.instance}&method=mrin&rank=1")
    assert "no training instance is responsible, since this state activates no filter" in page.inner_text("#verdict")
    assert (page.locator("#panels figure").count(), page.is_visible("#missing")) == (1, False)
    assert "nobody for the 1 test state with no activation" in page.inner_text("#training")


def test_the_search_and_the_address_take_an_id_as_mrin_prints_it(visit, contents):
    instance = contents.explanations[-1].instance
    page = visit(contents, address=f"#example=tiny/{instance}")
    assert (page.inner_text("#name"), page.is_visible("#missing")) == (instance, False)
    page.fill("[name=search]", f" tiny/{instance} ")
    assert page.locator("#list bdi").all_inner_texts() == [instance]
    page.fill("[name=search]", f"other/{instance}")
    assert page.is_visible("#nothing")


def test_opponents_are_defined_beside_their_buttons(visit, contents):
    page = visit(contents, address=f"#example={scored_with_ranks(contents).instance}")
    assert page.is_visible("#opponents")
    assert "Opponents did the opposite: without them" in page.inner_text("#sides")
