"""Finished levels for tests, as text in the corpus's notation."""

from random import Random


def drawn(seed, width=90):
    """Fourteen rows, the top one first: a floor with gaps, and ledges, coins and enemies."""
    rng = Random(seed)
    rows = [["-"] * width for _ in range(13)] + [["X"] * width]
    for x in range(1, width - 4, 3):
        y, length = rng.randint(3, 11), rng.randint(1, 4)
        rows[y][x : x + length] = rng.choice("SS?Xo") * length
        rows[12][x], rows[13][x + 1] = rng.choice("---E"), rng.choice("XXXX-")
    return ["".join(row) for row in rows]


def in_the_framework(rows):
    rows = [row.translate(str.maketrans("XE?", "#k@")) for row in rows[:-1]] + [rows[-1]] * 2
    return ["-" * len(rows[0]), *rows]


def with_a_path(rows):
    return [row.replace("-", "x") if y == 12 else row for y, row in enumerate(rows)]


def write_levels(folder, levels):
    """`levels` has the rows of each file's name."""
    for name, rows in levels.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("\n".join(rows) + "\n")
    return [folder / name for name in levels]
