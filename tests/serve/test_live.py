import asyncio

from mrin.cli.finished import run_settings
from mrin.files import write_json
from mrin.layout import Results
from mrin.levels.level import Level
from mrin.serve.live import load_run
from tests.serve.clients import FLOOR


def test_the_runs_own_settings_come_before_the_config(results, tmp_path, monkeypatch):
    def additions():
        turn = load_run(copy, run_settings(copy)).turn(1, Level(FLOOR), 0, never=(), show="nothing", seed="")
        return asyncio.run(turn).additions

    copy = Results(tmp_path)
    for name in "training", "studies":
        (tmp_path / name).symlink_to(results.root / name)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config.yaml").write_text("suggestions: {threshold: 0, limit: 2}")
    assert len(additions()) == 2
    write_json(copy.settings, {"suggestions": {"threshold": 0, "limit": 3}})
    assert len(additions()) == 3
