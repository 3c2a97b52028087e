import numpy as np
import pandas as pd
import pytest

from mrin.blackbox.comparison.own_data import read_dataset
from mrin.blackbox.settings import DatasetSettings
from mrin.errors import InputError

ROWS = [f"{1000.25 + i},{i % 7 - 3},{'ab'[i % 2]},{['no', 'yes'][i % 3 > 0]}" for i in range(60)]
CLEAN = "\n".join(["size,floor,town,sold", *ROWS]) + "\n"
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.fixture
def read(tmp_path):
    def read(text, *, max_rows=1000, **options):
        path = tmp_path / "own.csv"
        path.write_bytes(text.encode())
        settings = DatasetSettings(**{"name": "own", "path": str(path), "target": "sold"} | options)
        return read_dataset(settings, max_rows=max_rows, seed=0)

    return read


def test_a_clean_file(read):
    data = read(CLEAN)
    assert data.table.iloc[1].tolist() == [1001.25, -2, "b"]
    assert [dtype.kind for dtype in data.table.dtypes] == ["f", "i", "O"]
    assert (data.classify, data.target[:2].tolist(), data.notes) == (True, ["no", "yes"], ())
    assert not read(CLEAN, target="size").classify
    assert read(CLEAN, target="floor").classify and not read(CLEAN, target="floor", task="regression").classify


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Houses, 2024\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
        SEMICOLONS.replace(".", ","),
        SEMICOLONS.replace(".", ",").replace("\n1", "\n1."),
        SEMICOLONS.replace("\n1", "\n1\u202f").replace("-", "−"),
        CLEAN.replace("\n1", '\n"1,').replace(".25", '.25"'),
        CLEAN.replace(",", " \t ").replace("sold", "SOLD"),
        CLEAN.replace("1059.25,0,b,yes", "1.05925e3,0.0,B,Yes"),
        "".join(f"{i or ''},{line},\n" for i, line in enumerate(CLEAN.splitlines())),
        CLEAN.replace("sold", "sold,remarks"),
    ],
    ids=["windows", "title", "comma", "grouped", "spaces", "quoted", "tabs", "spelling", "index", "unused"],
)
def test_a_messy_file_reads_like_a_clean_one(read, text):
    clean, messy = read(CLEAN), read(text)
    pd.testing.assert_frame_equal(messy.table, clean.table)
    np.testing.assert_array_equal(messy.target, clean.target)


def test_rows_with_gaps_are_left_out_with_a_note(read):
    data = read(CLEAN.replace("1002.25", "N/A"))
    assert len(data.table) == 59
    assert "'size' (first on line 4)" in data.notes[0]


def test_an_ambiguous_number_needs_the_setting(read):
    text = SEMICOLONS.replace(".25", "").replace("\n1", "\n1.")
    with pytest.raises(InputError, match=r"line 2: '1.000' in column 'size' can be read in two ways"):
        read(text)
    assert read(text, decimal="comma").table["size"][1] == 1001
    assert read(text, decimal="point").table["size"][1] == 1.001


def test_a_sample_keeps_a_rare_class(read):
    data = read(CLEAN + "1,1,a,no\n" * 2000 + "2,2,b,rare\n" * 5, max_rows=50)
    assert (len(data.target), (data.target == "rare").sum()) == (50, 5)
    assert "50 of the 2,065 rows" in data.notes[0]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no header with a column 'sold'"),
        (CLEAN[:200], {}, "at least 30 complete rows"),
        (CLEAN.replace("1002.25", "1oo2"), {}, "line 4: '1oo2' in column 'size' is not a plain number"),
        (CLEAN.replace("1002.25", "1e999"), {}, "line 4: '1e999'"),
        (CLEAN.replace(".25", "%"), {}, "line 2: '1000%'"),
        (CLEAN.replace("1002.25", "1002,25"), {}, "line 4: the row has 5 cells"),
        (CLEAN.replace("1050.25", '"1050.25'), {}, "line 52: a quotation mark"),
        (CLEAN.replace(".25", "m"), {}, "column 'size' holds text"),
        (CLEAN.replace("floor", "Size"), {}, "line 1: two columns"),
        (CLEAN + "Total,3,a,no\n", {}, "line 62: this looks like a row of totals"),
        (CLEAN + "1,1,a,maybe\n", {}, "'maybe' has 1"),
        (CLEAN.replace("yes", "no"), {}, "only one value"),
        (CLEAN, {"ignore": ("id",)}, "no column 'id'"),
        (CLEAN, {"ignore": ("size", "floor")}, "2 to 60 features"),
        (CLEAN, {"task": "regression"}, "needs numbers"),
        (CLEAN, {"path": "absent.csv"}, "absent.csv: No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_a_fault_is_named(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)
