"""Generated levels against the corpus's own files, and beside a Markov chain. These measures are not mrin's own.

python -m tests.benchmarks.generation CORPUS_FOLDER [GENERATED_FOLDER]
"""

import sys
import time
from collections import Counter, defaultdict
from itertools import product
from math import floor, log2
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from tests.running import mrin

COUNT = 50
SOLID = set("XS?Q<>[]Bb")
# Super Mario Bros. in tiles and seconds: a full jump is a little over 4 tiles high, and at a run about 8 long.
GRAVITY, TAKE_OFF, RUN, TICK, BODY = 46.0, 20.0, 9.0, 1 / 30, 0.35


def read(folder):
    return [path.read_text().split() for path in sorted(Path(folder).rglob("*.txt"))]


def patterns(levels, empty):
    found = Counter(
        "".join(row[x : x + 3] for row in rows[y : y + 3])
        for rows in levels
        for y, x in product(range(len(rows) - 2), range(len(rows[0]) - 2))
    )
    del found[empty * 9]
    return found


def divergence(ours, theirs):
    shares = [(ours[key] / ours.total(), theirs[key] / theirs.total()) for key in ours | theirs]
    return sum(each * log2(2 * each / sum(pair)) for pair in shares for each in pair if each) / 2


def as_in_the_editor(levels):
    """It has one question block, where the corpus has two."""
    return [[row.replace("?", "Q") for row in rows] for rows in levels]


def stretches(rows):
    lines = rows if len(rows) > 2 * len(rows[0]) else list(zip(*rows, strict=True))
    return [tuple(lines[at : at + 12]) for at in range(len(lines) - 11) if len(set(lines[at : at + 12])) > 3]


def can_be_run_through(rows):
    """By simulated jumps of a body under gravity, where mrin's own check moves from cell to cell."""
    width, height = len(rows[0]), len(rows)

    def hits(x, y):
        cells = product({floor(x - BODY), floor(x + BODY)}, {floor(y), floor(y + 0.9)})
        return x < BODY or any(a < width and 0 <= b < height and rows[-1 - b][a] in SOLID for a, b in cells)

    def landing(x, y, up, speed, begins, ends):
        for tick in range(200):
            step = speed * TICK * (begins <= tick < ends)
            x, up = x if hits(x + step, y) else x + step, max(up - GRAVITY * TICK, -25)
            if x >= width - 1 or y < 0:
                return "end" if y >= 0 else None
            if not hits(x, y + up * TICK):
                y += up * TICK
            elif up > 0:
                up = 0
            elif tick > 4:
                return next(
                    (a, floor(y)) for a in (floor(x), floor(x + BODY), floor(x - BODY)) if rows[-floor(y)][a] in SOLID
                )
        return None

    footholds = (
        (x, y) for x in range(width) for y in range(1, height) if rows[-y][x] in SOLID and not hits(x + 0.5, y)
    )
    waiting = [first] if (first := next(footholds, None)) and first[0] < 4 else []
    seen = set(waiting)
    steering = [(0, 200), (0, 5), (0, 12), (0, 18), (8, 200), (10, 14), (16, 200)]
    while waiting:
        x, y = waiting.pop()
        for up, speed, when in product((0, 0.6 * TAKE_OFF, TAKE_OFF), (-RUN, -RUN / 2, RUN / 2, RUN), steering):
            if (place := landing(x + 0.5, y, up, speed, *when)) == "end":
                return True
            if place and place not in seen:
                seen.add(place)
                waiting.append(place)
        waiting.sort()
    return False


def markov_levels(training, width, height):
    """Each tile given those to its left, below it and below that, and its row."""

    def context(rows, x, y):
        return *(rows[b][a] if min(a, b) >= 0 else "" for a, b in [(x - 1, y), (x, y - 1), (x - 1, y - 1)]), y * (
            height < 50
        )

    seen, random = defaultdict(list), Random(0)
    for rows in (level[::-1] for level in training):
        for y, x in product(range(len(rows)), range(len(rows[0]))):
            seen[context(rows, x, y)].append(rows[y][x])
            seen[None].append(rows[y][x])
    for _ in range(COUNT):
        rows = [[""] * width for _ in range(height)]
        for y, x in product(range(height), range(width)):
            rows[y][x] = random.choice(seen[context(rows, x, y)] or seen[None])
        yield ["".join(row) for row in reversed(rows)]


def judged(training, generated):
    empty = Counter("".join(map("".join, training))).most_common(1)[0][0]
    known, wanted = {each for rows in training for each in stretches(rows)}, patterns(training, empty)
    chain = list(markov_levels(training, len(generated[0][0]), len(generated[0])))
    for name, levels in ("training levels", training), ("Markov chain", chain), ("mrin", generated):
        own = [each for rows in levels for each in stretches(rows)]
        note = f"divergence {divergence(patterns(levels, empty), wanted):.3f}"
        note += f"; copying {sum(each in known for each in own) / len(own):.1%}"
        if "<" in "".join(map("".join, training)):  # it is Mario
            merged = divergence(*(patterns(as_in_the_editor(each), empty) for each in (levels, training)))
            note += f"; divergence with ? as Q {merged:.3f}; with a pit {sum('-' in rows[-1] for rows in levels)}"
            note += f"; passable {sum(map(can_be_run_through, levels))} of {len(levels)}"
        yield {"variant": name, "note": note}


def from_the_corpus(corpus):
    """`mrin init --levels`, with every level for training. Mario's levels are 100 columns wide."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        size = ["--width", 100] * ("built-in" in mrin(folder, "init", "--levels", Path(corpus).resolve()).stdout)
        (folder / "config.yaml").write_text((folder / "config.yaml").read_text().replace("test: 0.1", "test: 0"))
        mrin(folder, "run", "train", "--run", "local")
        began = time.perf_counter()
        mrin(folder, "generate", "--count", COUNT, *size)
        yield {"variant": f"mrin generate, {COUNT} levels", "note": f"{time.perf_counter() - began:.1f} s"}
        yield from judged(read(corpus), read(folder / "generated"))


if __name__ == "__main__":
    for row in judged(*map(read, sys.argv[1:])) if sys.argv[2:] else from_the_corpus(sys.argv[1]):
        print(*row.values(), sep="\t")
