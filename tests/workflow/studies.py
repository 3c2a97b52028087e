"""A small study of log files written by hand."""

from tests.scripts import ai, write_log

CONFIG = """
studies:
  - {name: main, logs: logs, test: [0215]}
  - {name: other, logs: more logs, test: 1}
training: {epochs: 2, learning_rate: 1e-3}
evaluation: {more_than: 1, resamples: 100}
runs: []
"""


def session(first, turns=3):
    """A designer lays a floor from column `first`, gets two coins each turn, and deletes the first of them."""
    events = []
    for x in range(first, first + 3 * turns, 3):
        events += [f"Added Ground at {x}, 0", ai(f"Coin at {x}, 5", f"Coin at {x + 1}, 5")]
    return "; ".join([*events, f"Remove Coin at {first}, 5"])


def write_study(folder):
    logs = {"logs/Zoë B/Zoë B-1": 0, "logs/Zoë B/Zoë B-2": 1, "logs/p7-1": 2, "logs/0215-1": 3, "logs/0215-2": 4}
    for name, first in logs.items():
        write_log(folder / f"{name}.txt", session(first))
    write_log(folder / "more logs/x-1.txt", ai())  # a test set without instances
    (folder / "config.yaml").write_text(CONFIG)
    return folder


def edit(path, old, new):
    assert old in path.read_text(encoding="utf-8")
    path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")
