import subprocess
import sys

import pytest

from mrin.errors import InputError
from mrin.sheets import read_rows, read_sheet


@pytest.fixture
def saved(tmp_path):
    def saved(text):
        (tmp_path / "table.csv").write_bytes(text.encode())
        return tmp_path / "table.csv"

    return saved


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", ",\t", " ; "])
def test_rows_keep_their_lines_below_a_title(saved, separator):
    text = '\ufeffHouses\n\nnote,Sale_Price\n"a\nb" ,1\n,\nnote,Sale_Price\nc\n'.replace(",", separator)
    sheet = read_sheet(saved(text.replace("\n", "\r\n")), "sale price")
    assert (sheet.header, sheet.header_line) == (["note", "Sale_Price"], 3)
    assert sheet.rows == {4: ["a b", "1"], 8: ["c", ""]}


@pytest.mark.parametrize("rows", ['1,"fun\n2,dull\n', '1,"fun\n2,"dull"\n3,ok\n', '"1,fun\n', '"1,fun'])
def test_a_stray_quote_swallows_no_cell(saved, rows):
    with pytest.raises(InputError, match="line 2: a quotation mark"):
        read_sheet(saved("id,note\n" + rows), "note")


def test_without_a_header_each_line_has_its_own_separator(saved):
    assert read_rows(saved('1,2\n;;\n1,5; "b"\nc;d\te\n')) == {1: ["1", "2"], 3: ["1,5", "b"], 4: ["c;d", "e"]}


def test_reading_needs_no_numpy():
    code = "import sys, mrin.sheets, mrin.text; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
