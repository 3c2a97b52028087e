import asyncio

from mrin.agent.suggestions import Suggestion
from mrin.explain.explainer import Explainer
from mrin.finished import FinishedRun
from mrin.levels.level import Level, Object
from mrin.serve.live import LiveRun
from tests.serve.clients import FLOOR


def test_the_runs_own_settings_come_before_the_config(results, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config.yaml").write_text("suggestions: {threshold: -1, limit: 3}")
    turn = LiveRun(FinishedRun.open(results.root)).turn(1, Level(FLOOR), 0, never=(), show="nothing", seed="")
    assert len(asyncio.run(turn).additions) == 1  # it has learned too little to pass the default threshold


def test_a_tall_pipe_is_one_thing_and_the_floor_under_it_another(live_run, monkeypatch):
    added = [Object("Pipe", 20, 4), Object("PipeBody", 20, 3), Object("PipeBody", 20, 2), Object("Ground", 20, 1)]

    def act(*arguments, real=Explainer.act, **options):
        return real(*arguments, **options)._replace(suggestions=[Suggestion(each, 1.0) for each in added])

    monkeypatch.setattr(Explainer, "act", act)
    turn = asyncio.run(live_run.turn(1, Level(FLOOR), 0, never=(), show="random", seed=""))
    assert turn.groups == [[0, 1, 2], [3]]
