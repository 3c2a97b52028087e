"""Sessions in which a small local agent learns."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.special import logit

from mrin.agent.action import action_of
from mrin.agent.local.learning import learning_partner
from mrin.agent.suggestions import Suggestion
from mrin.explain.explainer import Explainer
from mrin.finished import FinishedRun
from mrin.layout import Results
from mrin.levels.level import Level, Object
from mrin.logs.records import TurnRecord
from mrin.logs.replay import replay_log
from mrin.serve import folder
from mrin.serve.live import LiveRun
from mrin.serve.session import Session
from tests.serve.clients import FLOOR, Designer, editor_turn, read_records
from tests.workflow.inline import run_inline
from tests.workflow.test_local import NETWORK

CONFIG = """
agent: local
local: {network: net.py:build, epochs: 3, learning_rate: 0.05}
runs: []
studies:
  - {name: tiny, simulate: {participants: 5}, test: 0}
  - {name: learning, simulate: {participants: 1, partner: agent, learn: true}}
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    place = tmp_path_factory.mktemp("learning")
    (place / "net.py").write_text(NETWORK)
    (place / "config.yaml").write_text(CONFIG)
    run_inline(place)
    return Results(place / "results")


@pytest.fixture(scope="module")
def live_run(results):
    return LiveRun(FinishedRun.open(results.root))


@pytest.fixture(scope="module")
def explainer(results):
    return Explainer(FinishedRun.open(results.root))


def stretch(number):
    return [each.shifted(12 * number) for each in FLOOR]


def play(designer, turns=range(4), keeps=lambda each: each.x % 4):
    """Lays floor, and answers each turn. Returns the additions of each."""
    made = []
    for number in turns:
        designer.edit("add", [Object("Coin", 12 * number + 5, 6), *stretch(number)])
        made.append(designer.end_turn())
        designer.edit("remove", [each for each in made[-1] if not keeps(each)])
    return made


def turns_of(logs, name="Ann"):
    """As they are stored, but for when and by which page."""
    stored = read_records(logs / name / f"{name}-1.jsonl")
    return [(each.number, each.start, each.additions) for each in stored if isinstance(each, TurnRecord)]


def own_teachers(logs, name="Ann", method="influence"):
    """The turn and addition wherever the best teacher is an own turn, with that teacher."""
    return {
        (number, index): addition.teachers[method][0]
        for number, _, additions in turns_of(logs, name)
        for index, addition in enumerate(additions)
        if addition.teachers[method][0].turn
    }


def test_a_session_learns_alone_and_the_runs_agent_stays_as_it_is(serve, logs):
    with serve() as server:
        frozen = play(Designer(server.page, "Before"))
    with serve(learn=True) as server:
        alone = play(Designer(server.page))
        with ThreadPoolExecutor(2) as pool:
            pool.submit(play, Designer(server.page, "Fussy"), keeps=lambda each: False)
            play(Designer(server.page, "Bo"))
        from_the_editor = editor_turn(server.editor_port, FLOOR, 10)
    with serve() as server:
        play(Designer(server.page, "After"))
        assert editor_turn(server.editor_port, FLOOR, 10) == from_the_editor
    assert alone[0] == frozen[0] and alone != frozen
    assert turns_of(logs) == turns_of(logs, "Bo") and turns_of(logs, "Before") == turns_of(logs, "After")
    assert [read_records(logs / name / f"{name}-1.jsonl")[0].learns for name in ("Ann", "After")] == [True, False]
    assert not own_teachers(logs, "After")


def test_it_is_the_simulators_partner(serve, logs, explainer):
    with serve(learn=True) as server:
        made = play(Designer(server.page))
    partner = learning_partner(explainer.agent, explainer.settings.suggestions)
    [level] = replay_log(logs / "Ann" / "Ann-1.txt").levels
    assert [partner(Level(state), turn.start) for turn, state in level.states()] == made


def test_a_simulated_study_has_a_new_partner_for_each_session(results, explainer):
    paths = sorted(results.simulated("learning").rglob("*.txt"))
    for path in paths:
        partner = learning_partner(explainer.agent, explainer.settings.suggestions)
        [level] = replay_log(path).levels
        assert all(partner(Level(state), turn.start) == turn.additions for turn, state in level.states())
    assert len(paths) == 2 and "which has learned from none of them" in (results.root / "report.html").read_text()


def wander(designer, then):
    """One turn, and `then` what a designer may do after it. Returns an explanation of each turn on the screen."""
    [additions] = play(designer, [len(designer.view()["turns"])])
    level = designer.level()
    if then in ("undo Clear", "Open"):
        designer.act("clear")
    if then == "undo Clear":
        designer.act("restore", add=level)
    designer.edit("add", {"undo": additions, "Open": stretch(1)}.get(then, []))
    turns = designer.view()["turns"]
    return [designer.call("explain", turn=each["number"], addition=0) for each in turns if each["additions"]]


def test_it_is_the_same_after_a_restart_or_being_put_away_and_goes_on_learning(serve, logs, monkeypatch):
    sittings = [["undo Clear", "undo", "Open"], ["go on", "undo Clear", "Open", "go on"]]
    with serve(learn=True) as server:
        steady, designer = Designer(server.page), Designer(server.page, "Bo")
        expected = [wander(steady, then) for sitting in sittings for then in sitting]
    monkeypatch.setattr(folder, "MAX_LOADED", 0)  # so that every call reads the session from its files
    seen = []
    for sitting in sittings:
        with serve() as server:
            designer.page = server.page
            seen += [wander(designer, then) for then in sitting]
    assert seen == expected and turns_of(logs, "Bo") == turns_of(logs)
    after_opening = turns_of(logs)[3][2]
    assert any(each.turn for addition in after_opening for each in addition.teachers["influence"])


def test_an_undone_clear_teaches_nothing(serve, logs):
    with serve(learn=True) as server:
        for name, second in ("Ann", "go on"), ("Bo", "undo Clear"):
            designer = Designer(server.page, name)
            for then in "go on", second, "go on":
                wander(designer, then)
    assert turns_of(logs, "Bo") == turns_of(logs)


def test_few_sessions_stay_in_memory(serve, logs, monkeypatch):
    monkeypatch.setattr(folder, "MAX_LOADED", 2)
    with serve("nothing", learn=True) as server:
        designers = [Designer(server.page, f"p{number}") for number in range(6)]
        with ThreadPoolExecutor(6) as pool:
            made = list(pool.map(lambda each: play(each, range(2)), designers))
        assert sum(type(each) is Session and each._journal.log.is_relative_to(logs) for each in gc.get_objects()) == 2
    assert made == [made[0]] * 6


def test_own_turns_and_training_instances_share_an_additions_log_odds(serve, logs, results, explainer):
    with serve(learn=True) as server:
        play(Designer(server.page), range(2), keeps=lambda each: True)
    [level] = replay_log(logs / "Ann" / "Ann-1.txt").levels
    turn, state = list(level.states())[-1]
    record = [each for each in read_records(logs / "Ann" / "Ann-1.jsonl") if isinstance(each, TurnRecord)][-1]
    added = [each.object for each in record.additions]  # each is explained given those before it
    frozen = action_of(
        explainer.act(Level(state), turn.start).forward, turn.start, [Suggestion(each, 0) for each in added]
    )
    base = logit(FinishedRun.open(results.root).training.targets.mean())
    kinds = set()
    for group in record.groups:
        objects, teachers = [record.additions[at].object for at in group], record.additions[group[0]].teachers
        [(answer, scores)] = explainer.answers_and_scores("influence", frozen, [objects])
        q = frozen.forward.q[0].reshape(40, 15, 32)
        odds = [np.exp(logit(q[each.x - turn.start, each.y, each.sprite.channel]) - base) for each in objects]
        shares = {each.instance: each.score / scores[scores > 0].sum() for each in answer.instances}
        for each in teachers["influence"]:
            kinds.add(bool(each.turn))
            assert each.turn or each.score == pytest.approx(shares[each.instance] * np.log1p(odds).sum(), rel=1e-3)
        assert teachers["influence"] == sorted(teachers["influence"], key=lambda each: -each.score)
        assert not any(each.turn for each in teachers["mrin"])  # no own turn changed the first layer
    assert kinds == {True, False}


def test_the_conditions_show_own_turns_in_the_same_places_and_the_same_form(serve, logs):
    made, forms = [], set()
    for show in "influence", "mrin", "random":
        with serve(show, learn=True) as server:
            made.append(play(designer := Designer(server.page, show)))
            for turn, addition in (1, 0), *own_teachers(logs, show, show):
                [answer] = designer.call("explain", turn=turn, addition=addition)
                [teacher] = answer["teachers"]
                forms.add((*answer, *teacher, teacher["object"] in teacher["objects"]))
    influence, mrin, random = (own_teachers(logs, show, show) for show in ("influence", "mrin", "random"))
    assert made[0] == made[1] == made[2] and [form[-1] for form in forms] == [True]
    assert influence and influence.keys() == mrin.keys() == random.keys()
    for place in influence:  # each is by its own method: log-odds, votes, and nothing
        assert influence[place].score % 1 and mrin[place].score in range(1, 6) and random[place].score == 0
    assert all(teacher.turn < turn for own in (mrin, random) for (turn, _), teacher in own.items())


def test_the_placebo_of_an_own_turn_shows_the_same_sprite(serve, logs):
    for show in "influence", "random":
        with serve(show, learn=True) as server:
            play(Designer(server.page, show))
    real, drawn = (own_teachers(logs, show, show) for show in ("influence", "random"))
    assert real and all(drawn[place].object.name == each.object.name for place, each in real.items())


def test_a_question_hides_the_real_turn_among_others_that_fit_and_changes_nothing(serve, logs):
    with serve("nothing", learn=True) as server:
        unasked = play(Designer(server.page, "Unasked"), range(7), keeps=lambda each: True)
    with serve("nothing", learn=True, predict=3) as server:
        designer, asked = Designer(server.page), []
        for number, real in enumerate(unasked):
            designer.edit("add", [Object("Coin", 12 * number + 5, 6), *stretch(number)])
            view = designer.act("endturn")
            if question := view["question"]:
                asked.append(number + 1)
                candidates = [[Object(*each) for each in turn] for turn in question["candidates"]]
                assert question.keys() == {"turn", "start", "candidates"} and len(view["turns"]) == number
                assert len(set(map(tuple, candidates))) == 4 and candidates.count(sorted(real)) == 1
                level = designer.level()
                assert all(len(Level([*level, *turn])) == len(level) + len(turn) for turn in candidates)
                view = designer.act("predict", turn=number + 1, choice=0)
                assert designer.act("predict", turn=number + 1, choice=1)["refusals"] == [
                    "this question is no longer open"
                ]
            assert [Object(*each) for each in view["turns"][-1]["additions"]] == real
    assert [(number - 2) // 3 for number in asked] == [0, 1]


def test_the_page_draws_an_own_turn_and_its_object(sit, logs):
    seat = sit()
    seat.server.start(learn=True)
    designer = Designer(seat.server.addresses.page)
    play(designer, keeps=lambda each: True)
    (turn, addition), teacher = max(own_teachers(logs).items())
    shown = designer.view()["turns"][turn - 1]
    seat.page.goto(f"{designer.page}#session={designer.key}")
    seat.page.locator("#turns").select_option(str(turn))
    seat.select(next(at for at, group in enumerate(shown["groups"]) if addition in group))
    expect(seat.page.locator("#turn-caption")).to_have_text(f"What taught it · your turn {teacher.turn}")
    expect(seat.page.locator("#key")).to_contain_text(f"The {teacher.object.name} that taught it most")
    assert teacher.object.name == shown["additions"][addition][0] and teacher.object in designer.level()
    expect(seat.page.locator("#teacher-turn use[href^='#sprite']").first).to_be_visible()
