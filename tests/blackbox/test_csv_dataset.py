import numpy as np
import pandas as pd
import pytest

from mrin.blackbox.comparison.csv_dataset import read_dataset
from mrin.blackbox.comparison.records import date_text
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
        CLEAN.replace("1059.25,0,b,yes", "1.05925e3,0.0,B,Yes."),
        "".join(f"{i or ''},{line},\n" for i, line in enumerate(CLEAN.splitlines())),
        CLEAN.replace("sold", "sold,remarks"),
    ],
    ids=["windows", "title", "comma", "grouped", "spaces", "quoted", "tabs", "spelling", "index", "unused"],
)
def test_a_messy_file_reads_like_a_clean_one(read, text):
    clean, messy = read(CLEAN), read(text)
    pd.testing.assert_frame_equal(messy.table, clean.table)
    np.testing.assert_array_equal(messy.target, clean.target)


def with_column(cells, name="it"):
    """The clean file with a further column, whose cells repeat."""
    further = [name, *(cells * 60)[:60]]
    return "".join(f'{line},"{cell}"\n' for line, cell in zip(CLEAN.splitlines(), further, strict=True))


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["$565,659", "$99,000"], [565659, 99000], ("$", "")),
        (["-$5.50", "$-2", "($1,200.00)", "7"], [-5.5, -2, -1200, 7], ("$", "")),
        (["1.234,50 €", "3 €"], [1234.5, 3], ("", " €")),
        (["R$ 1.234.567", "R$ 1.000"], [1234567, 1000], ("R$ ", "")),
        (["CHF 1’250.50", "CHF 3"], [1250.5, 3], ("CHF ", "")),
        (["₹12,34,567", "₹1,000"], [1234567, 1000], ("₹", "")),
        (["12.5%", "0", "3%"], [12.5, 0, 3], ("", "%")),
        (["36 months", "60 months"], [36, 60], ("", " months")),
        (["1.5", "NA", "?", "", "None", "2"], [1.5, np.nan, np.nan, np.nan, np.nan, 2], ("", "")),
    ],
    ids=str,
)
def test_numbers_may_have_a_unit_and_gaps(read, cells, values, unit):
    data = read(with_column(cells))
    np.testing.assert_array_equal(data.table.it[: len(cells)], values)
    assert (data.notations["it"].prefix, data.notations["it"].suffix) == unit


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["2024-02-01", "2024-03-13"], {}),
        (["01/02/2024", "13/03/2024"], {}),
        (["2/1/24", "3/13/24 12:00 AM"], {}),
        (["1.2.2024", "13.3.2024"], {}),
        (["1 Feb 2024", "March 13, 2024"], {}),
        (["01-FEB-24", "Wednesday, 13th March 2024"], {}),
        (["20240201T000000", "2024-03-13T01:00+01:00"], {}),
        (["01/02/2024", "2024-03-13"], {"dates": "day_first"}),
    ],
    ids=str,
)
def test_dates_are_ordered_numbers(read, cells, options):
    data = read(with_column(cells), **options)
    assert (data.notations["it"].kind, [date_text(day) for day in data.table.it[:2].tolist()]) == (
        "date",
        ["2024-02-01", "2024-03-13"],
    )


@pytest.mark.parametrize(
    ("cells", "categories", "noted"),
    [
        (["Gd", "NA", "", "Ex"], ["Ex", "Gd"], "a category of its own in 'it'"),
        (["DE", "NA", "US"], ["DE", "NA", "US"], ""),
        (["0", "1", "2", "3+"], ["0", "1", "2", "3+"], "'3+' is not a plain number"),
        (["18-25", "5-17"], ["5-17", "18-25"], ""),
        (["May", "June", "12:30"], ["12:30", "June", "May"], ""),
        (["Model 2000", "2011-12", "2012-13"], ["2011-12", "2012-13", "Model 2000"], ""),
        (["Q1", "Q10", "Q2"], ["Q1", "Q2", "Q10"], ""),
    ],
    ids=str,
)
def test_categories_keep_every_row(read, cells, categories, noted):
    data = read(with_column(cells))
    assert (len(data.table), list(data.table.it.cat.categories)) == (60, categories)
    assert noted in " ".join(data.notes) and bool(data.notes) == bool(noted)


def test_na_is_missing_in_a_column_that_is_listed_as_categorical_too(read):
    data = read(with_column(["1", "NA", "2"]), categorical=("it",))
    assert (data.table.it.isna().sum(), len(data.notes)) == (20, 1)


def test_rows_are_left_out_only_for_their_target_and_with_a_note(read):
    data = read(CLEAN + "1,1,a,\n2,2,b,maybe\n")
    assert len(data.table) == 60
    assert "line 62" in data.notes[0] and "'maybe' (the first on line 63)" in data.notes[1]


@pytest.mark.parametrize(("name", "spelling"), [("name", "Person {}"), ("PassengerId", "{}"), ("phone", "555-1-{}")])
def test_a_column_that_names_the_rows_labels_them_and_is_no_feature(read, name, spelling):
    data = read(with_column([spelling.format(k) for k in range(60)], name))
    assert (list(data.table), data.request.labels.iloc[7]) == (["size", "floor", "town"], spelling.format(7))
    assert name in data.notes[0]


def test_a_wide_table_with_gaps_in_every_row(read):
    table = pd.DataFrame({f"c{j}": ["NA" if (i + j) % 3 else "xy"[i % 2] for i in range(40)] for j in range(80)})
    found = read(table.assign(sold=np.arange(40) + 0.5).to_csv(index=False)).table
    assert found.astype(object).fillna("NA").to_numpy().tolist() == table.to_numpy().tolist()


def test_a_sample_keeps_every_category_and_too_many_are_pooled(read):
    text = CLEAN + "1,1,a,no\n" * 2000 + "".join(f"1,1,t{k},yes\n" for k in range(39))
    assert read(text, max_rows=100).table.town.nunique() == 41
    data = read(text + "".join(f"1,1,u{k},yes\n" for k in range(259)), max_rows=50)
    assert len(data.table.town.cat.categories) == 250
    assert "51 rarest values of 'town'" in data.notes[0] and "lack some values of 'town'" in data.notes[2]


@pytest.mark.parametrize("dtype", [bool, int])
def test_a_one_hot_group_is_one_column(read, dtype):
    clean = read(CLEAN)
    dummies = pd.get_dummies(clean.table, dtype=dtype).assign(sold=clean.target)
    data = read(dummies.to_csv(index=False), fixed=("town_a",))
    pd.testing.assert_frame_equal(data.table, clean.table)
    assert data.request.fixed == ("town",)


def test_the_wanted_class_may_be_spelled_as_yaml_reads_it(read):
    assert read(CLEAN, wanted=True).request.wanted == read(CLEAN, wanted="YES").request.wanted == "yes"
    assert read(CLEAN, target="floor", wanted=2.0).request.wanted == "2"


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
        (CLEAN[:200], {}, "at least 30 rows"),
        (CLEAN.replace("1002.25", "1oo2"), {}, "line 4: '1oo2' in column 'size' is not a plain number"),
        (CLEAN.replace("1002.25", "1e999"), {}, "line 4: '1e999'"),
        (CLEAN.replace(".25", "%").replace("1002%", "0.5"), {}, "line 4: '0.5'"),
        (CLEAN.replace(".25", " €").replace("1002 €", "$1002"), {}, "line 4: '.1002' .* another unit"),
        (CLEAN.replace("1002.25", "3k"), {}, "line 4: '3k'"),
        (with_column(["€565.659"]).replace(".25", ""), {}, "line 2: .* set `decimal`"),
        (with_column(["01/02/2024"]), {}, "line 2: .* set `dates`"),
        (with_column(["13/02/2024", "14/02/2024", "02/15/2024"]), {}, "line 4: .* is not a date like the rest"),
        (with_column(["2024-02-28", "2024-02-30"]), {}, "line 3: .* is not a date"),
        (CLEAN.replace("1002.25", "1002,25"), {}, "line 4: the row has 5 cells"),
        (CLEAN.replace("1050.25", '"1050.25'), {}, "line 52: a quotation mark"),
        (CLEAN.replace("floor", "Size"), {}, "line 1: two columns"),
        (CLEAN + "Total,3,a,no\n", {}, "line 62: this looks like a row of totals"),
        (CLEAN.replace("yes", "no") + "1,1,a,maybe\n", {}, "have fewer: 'maybe'"),
        (CLEAN, {"explain": (1,)}, "line 1: `explain` names this line"),
        (CLEAN, {"fixed": ("age",)}, "no column 'age'"),
        (CLEAN, {"wanted": "maybe"}, "the classes are no, yes"),
        (CLEAN, {"target": "size", "wanted": "big"}, "must be a number"),
        (CLEAN.replace("yes", "no"), {}, "only one value"),
        (CLEAN, {"ignore": ("id",)}, "no column 'id'"),
        (CLEAN, {"ignore": ("size", "floor")}, "2 to 300 features"),
        (CLEAN, {"task": "regression"}, "needs numbers"),
        (CLEAN, {"path": "absent.csv"}, "absent.csv: No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_a_fault_is_named(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)
