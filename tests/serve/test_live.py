import asyncio

from mrin.finished import FinishedRun
from mrin.levels.level import Level
from mrin.serve.live import LiveRun
from tests.serve.clients import FLOOR


def test_the_runs_own_settings_come_before_the_config(results, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config.yaml").write_text("suggestions: {threshold: -1, limit: 3}")
    turn = LiveRun(FinishedRun.open(results.root)).turn(1, Level(FLOOR), 0, never=(), show="nothing", seed="")
    assert len(asyncio.run(turn).additions) == 1  # it has learned too little to pass the default threshold
