"""A server of one's own on free loopback ports, and the clients that talk to it."""

import json
import re
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import count
from urllib.request import ProxyHandler, Request, build_opener

from mrin.levels.level import Object, in_window
from mrin.logs.recording import read_recording
from mrin.mario.sprites import SPRITES
from mrin.serve.server import Addresses

DIRECT = build_opener(ProxyHandler({}))
FLOOR = [Object("Ground", x, y) for x in range(12) for y in (0, 1)]


def read_records(path):
    return read_recording(path).records


@contextmanager
def server_process(results, logs, *options):
    """`mrin serve` as a user starts it. It is killed on leaving."""
    command = [sys.executable, "-m", "mrin", "serve", "--results", results, "--logs", logs]
    command += ["--port", "0", "--editor-port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while "Ctrl-C" not in said:
                line = process.stdout.readline()
                assert line, f"the server stopped after saying: {said}"
                said += line
            page, follow = [*re.findall(r"http://\S+", said), ""][:2]
            editor = re.search(r"agent +127.0.0.1:(\d+)", said)  # only Mario has one
            yield Addresses(page, follow, editor and int(editor[1]))
        finally:
            process.kill()


def post(page, call, body, **headers):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    request = Request(f"{page}api/{call}", data, {"Content-Type": "application/json"} | headers)
    with DIRECT.open(request, timeout=30) as response:
        return json.load(response)


class Designer:
    """Makes the calls that the page makes. With a `key`, it takes up that session."""

    def __init__(self, page, name="Ann", key=None):
        self.page, self.key = page, key or secrets.token_hex(18)
        self._sender, self._serials = secrets.token_hex(4), count(1)
        if not key:
            self.call("begin", name=name)

    def call(self, call, /, **body):
        return post(self.page, call, {"key": self.key} | body)

    def numbered(self, kind, **fields):
        return {"type": kind, "sender": self._sender, "serial": next(self._serials)} | fields

    def act(self, kind, **fields):
        return self.call("act", actions=[self.numbered(kind, **fields)])

    def view(self):
        return self.call("act")

    def edit(self, verb, objects):
        return self.act("edit", by="paint", **{verb: objects})

    def level(self):
        return [Object(*each) for each in self.view()["objects"]]

    def end_turn(self):
        return [Object(*each) for each in self.act("endturn")["turns"][-1]["additions"]]


def exchange(port, *packets, gap=0.0):
    """As the editor does: send, never half-close, and read until the server closes."""
    with socket.create_connection(("127.0.0.1", port), timeout=10) as line:
        line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for packet in packets:
            time.sleep(gap)
            line.sendall(packet)
        with line.makefile("rb") as reply:
            return reply.read()


def editor_request(objects, start):
    anchors = (f"{each.x - start}*{each.y}*{each.sprite.channel}-" for each in in_window(objects, start))
    return f"{''.join(anchors)}|{start}".encode()


def editor_additions(reply, start):
    assert re.fullmatch(rb"(\d+,\d+,\d+,-?\d+\.\d+\*)*", reply), reply
    rows = (part.split(b",") for part in reply.split(b"*")[:-1])
    return [Object(SPRITES[int(channel)].name, start + int(x), int(y)) for x, y, channel, _ in rows]


def editor_turn(port, objects, start):
    return editor_additions(exchange(port, editor_request(objects, start)), start)
