import socket
import sys

import pytest
from click.testing import CliRunner

from mrin.cli.main import main
from mrin.logs.replay import current_level
from tests.serve.clients import FLOOR, Designer, editor_turn, read_records, server_process


def failure(*arguments):
    done = CliRunner().invoke(main, ["serve", "--port", "0", "--editor-port", "0", *map(str, arguments)])
    assert done.exit_code == 1
    return done.output


def test_no_finished_run(tmp_path):
    assert "there is no finished run" in failure("--results", tmp_path)


def test_the_papers_agent_cannot_learn(results):
    assert "--learn needs the local agent, and the run main has" in failure("--results", results.root, "--learn")


def test_no_aiohttp(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "aiohttp", None)
    assert "pip install aiohttp" in failure("--results", tmp_path)


@pytest.mark.parametrize("option", ["--port", "--editor-port"])
def test_a_port_in_use(results, option):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        said = failure("--results", results.root, option, port)
    assert f"port {port} is in use. Stop what uses it, or choose another {option}" in said


@pytest.mark.parametrize("text", ["mrin,randm", ","])
def test_a_mistyped_condition(text):
    done = CliRunner().invoke(main, ["serve", "--show", text])
    assert done.exit_code == 2
    assert "is not one of 'both', 'influence'" in done.output


def test_a_killed_server_loses_nothing(results, logs, serve):
    with server_process(
        results.root, logs, "--show", "mrin,random", "--show", "influence", "--seed", "5", "--predict"
    ) as server:
        assert server.page.startswith("http://127.0.0.1:")
        assert editor_turn(server.editor_port, FLOOR, 10)
        designer = Designer(server.page)
        designer.edit("add", FLOOR)
        additions = designer.end_turn()
        explanation = designer.call("explain", turn=1, addition=0)
        designer.edit("remove", additions[:1])
        for name in "Bo", "Cy":
            Designer(server.page, name)
    dealt = {read_records(path)[0].condition for path in logs.rglob("*.jsonl")}
    assert dealt == {"mrin", "random", "influence"}
    start = read_records(logs / "Bo" / "Bo-1.jsonl")[0]
    assert (start.predicts, start.placebo_of) == (3, "mrin")
    assert list(current_level(logs / "Ann" / "Ann-1.txt")) == FLOOR + additions[1:]
    with serve() as server:
        designer.page = server.page
        assert designer.level() == FLOOR + additions[1:]
        assert designer.call("explain", turn=1, addition=0) == explanation
