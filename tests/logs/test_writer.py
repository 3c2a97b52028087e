from mrin.levels.level import Object
from mrin.logs.replay import replay_log
from mrin.logs.writer import LoggedEditor


def test_a_window_is_logged_only_where_the_editor_would_have_sent_another(tmp_path):
    path = tmp_path / "Ann-1.txt"
    with path.open("w") as log:
        editor = LoggedEditor(log, lambda: 1.0)
        editor.start()
        editor.add(Object("Coin", 30, 5))
        editor.partner_turn([Object("Coin", 45, 5)], start=10)
        editor.partner_turn([Object("Coin", 46, 5)], start=10)
        editor.partner_turn([])
        editor.end()
    replay = replay_log(path)
    assert ([turn.start for turn in replay.levels[0].turns], replay.warnings) == ([10, 10, 26], [])
    assert path.read_text().count("Window at") == 1
