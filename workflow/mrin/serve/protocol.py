"""The Morai Maker editor's agent protocol: `x*y*channel-…|start` in, `x,y,channel,score*…` out."""

import asyncio
import re
from typing import NamedTuple

from mrin.levels.level import Object
from mrin.logs.records import TurnRecord
from mrin.mario.sprites import GRID_WIDTH, HEIGHT, SPRITES, WINDOW

MAX_REQUEST_BYTES = 16 * 2**10  # a window with both layers full is under 11 KiB
STALL_SECONDS = 5.0
QUIET_SECONDS = 0.4  # the editor does not look for the reply until 0.5 s have passed

_ANCHOR = re.compile(rb"(\d\d?)\*(\d\d?)\*(\d\d?)-")
_REQUEST = re.compile(rb"(?:\d\d?\*\d\d?\*\d\d?-)*\|(?P<start>\d\d?)")
_FOREIGN = re.compile(rb"[^\d*|-]")


class Window(NamedTuple):
    start: int
    objects: list[Object]  # in the level's coordinates


async def read_request(reader: asyncio.StreamReader) -> Window:
    """Raises ValueError. Nothing ends a request, so after `|1` only silence says that `|12` isn't meant."""
    data = b""
    deadline = asyncio.get_running_loop().time() + STALL_SECONDS
    while len(start := data.partition(b"|")[2]) < 2 and not _FOREIGN.search(data):
        try:
            async with asyncio.timeout(QUIET_SECONDS) if start else asyncio.timeout_at(deadline):
                packet = await reader.read(MAX_REQUEST_BYTES)
        except TimeoutError:
            if start:
                break
            raise ValueError(f"it was not whole after {STALL_SECONDS:g} s") from None
        if not packet:
            break
        data += packet
        if len(data) > MAX_REQUEST_BYTES:
            raise ValueError(f"it is over the limit of {MAX_REQUEST_BYTES >> 10} KiB")
    return parse_request(data)


def parse_request(data: bytes) -> Window:
    found = _REQUEST.fullmatch(data.rstrip())
    if not found:
        raise ValueError(f"{data[:40]!r} is not of the form x*y*channel-…|start")
    start = int(found["start"])
    anchors = [(int(x), int(y), int(channel)) for x, y, channel in _ANCHOR.findall(data)]
    if start > GRID_WIDTH - WINDOW:
        raise ValueError(f"a window at column {start} leaves the grid")
    for x, y, channel in anchors:
        if x >= WINDOW or y >= HEIGHT or channel >= len(SPRITES):
            raise ValueError(f"{x}*{y}*{channel} is outside the window, or is no sprite")
    return Window(start, [Object(SPRITES[channel].name, start + x, y) for x, y, channel in anchors])


def encode_reply(turn: TurnRecord) -> bytes:
    placed = ((each.object.shifted(-turn.start), each.q) for each in turn.additions)
    return "".join(f"{each.x},{each.y},{each.sprite.channel},{q:.6f}*" for each, q in placed).encode()
