"""Simulated participants, who use the server's own sessions with a clock of their own."""

import asyncio
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle
from random import Random
from typing import NamedTuple

import msgspec

from mrin import __version__
from mrin.levels.level import Object
from mrin.logs.records import Addition, Start, TurnRecord
from mrin.logs.replay import replay_log
from mrin.serve.actions import PageAction
from mrin.serve.journal import Journal


class Client:
    """Sends what the page sends. Each action comes some seconds `after` the last."""

    def __init__(self, folder, name):
        self.key = key = secrets.token_hex(18)
        folder.begin(name, key)
        self.session, self._now, self._serials, self._queue = folder.find(key), time.time() + 1, count(1), []

    def act(self, kind, after=1.0, **fields):
        self._now += after
        self._queue.append((self._now, {"type": kind, "sender": "script", "serial": next(self._serials)} | fields))

    def send(self):
        actions = [msgspec.convert(fields | {"age": self._now - at}, PageAction) for at, fields in self._queue]
        self._queue = []
        with ThreadPoolExecutor(1) as thread:  # a browser's driver may have a loop in this one
            assert not thread.submit(asyncio.run, self.session.perform(actions, self._now)).result()
        return self.session.view()

    def end_turn(self, knows=lambda: True):
        """If the session asks a question, the answer is right whenever the participant `knows` it."""
        self.act("endturn")
        if question := (view := self.send())["question"]:
            choice = (self.session._question.answer + (not knows())) % len(question["candidates"])
            self.act("predict", 8, turn=question["turn"], choice=choice)
            view = self.send()
        turn = view["turns"][-1]
        self.act("show", 0.2, turn=turn["number"])
        return turn

    def decide(self, turn, additions, fate, after=1.0, by="button"):
        for place, addition in enumerate(additions):
            self.act("decide", 0 if place else after, turn=turn, addition=addition, fate=fate, by=by)

    def look(self, turn, addition):
        self.act("select", 0, turn=turn, addition=addition, by="list")
        if self.session.condition != "nothing":
            self.act("open", 0, turn=turn, addition=addition, answer=0, rank=0)

    def leave(self, *, finish=True):
        if finish:
            self.act("finish")
        self.send()


class Habits(NamedTuple):
    """The population's means. People differ widely around them."""

    keeps: float = 0.6
    regrets: float = 0.1  # a decision, in the next turn
    looks: float = 0.6
    seconds: float = 4.0
    predicts: float = 0.3  # rightly, if asked


def take_part(folder, name, habits, *, turns, seed=0):
    """One session, with slips that are undone, and one time in ten without Finish. `habits` is by condition."""
    client, rng = Client(folder, name), Random(f"{seed}/{name}")
    means = habits[client.session.condition]
    keeps, regrets, looks = (rng.betavariate(15 * mean, 15 * (1 - mean)) for mean in means[:3])
    pace = means.seconds * rng.lognormvariate(0, 0.4)
    decided = []
    for step in range(turns):
        floor = [Object("Ground", 14 * step + x, y) for x in range(rng.randint(6, 12)) for y in (0, 1)]
        client.act("edit", 10, by="paint", add=floor)
        earlier, decided, turn = decided, [], client.end_turn(lambda: rng.random() < means.predicts)
        for group in turn["groups"]:
            if rng.random() < looks:
                client.look(turn["number"], group[0])
            kept, thought = rng.random() < keeps, pace * rng.lognormvariate(0, 0.5)
            if rng.random() < 0.1:
                client.decide(turn["number"], group, "deleted", thought)
                client.decide(turn["number"], group, "undecided", by="undo")
            client.decide(turn["number"], group, "kept" if kept else "deleted", thought)
            decided.append((turn["number"], group, [turn["additions"][at] for at in group], kept))
        covered = {cell for each in client.send()["objects"] for cell in each.cells()}
        for number, group, objects, kept in earlier:
            has_room = not any(cell in covered for each in objects for cell in each.cells())
            if rng.random() < regrets and (kept or has_room):
                client.decide(number, group, "deleted" if kept else "kept")
    client.leave(finish=rng.random() > 0.1)


def add_records(logs):
    """Give a folder's logs the least records that a session has, each under a condition in turn."""
    for log, condition in zip(sorted(logs.rglob("*.txt")), cycle(["influence", "nothing"])):
        turns = (turn for level in replay_log(log).levels for turn in level.turns)
        records = [TurnRecord(t.number, t.start, [Addition(each, 0.0, {}) for each in t.additions]) for t in turns]
        Journal(log).save([Start(condition, "none", True, "2020-01-01T00:00:00+00:00", __version__), *records])


def mark_as_simulated(logs):
    for log in logs.rglob("*.txt"):
        with log.open("a") as file:
            file.write("Simulated by mrin\n")
