"""Text as people save it, and the other kinds of table."""

import csv
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from denscan._core import Runtime
from denscan.tables.csv import write_csv
from denscan.tables.layout import find_layout
from denscan.tables.opening import open_table
from denscan.tables.text import TextTable

RUNTIME = Runtime(2, None)
CLEAN = 'name,x,y\n007,1.5,-20.25\n"b, c",3,4000.125\nd,5.5,6\n'
SEMICOLONS = "name;x;y\n007;1,5;-20,25\nb, c;3;4000,125\nd;5,5;6\n"
VALUES = [[1.5, -20.25], [3, 4000.125], [5.5, 6]]


def parsed(text, **options):
    data = text if isinstance(text, bytes) else text.encode()
    return TextTable(data, find_layout(data), RUNTIME, **options)


SAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr, unfinished": CLEAN.replace("\n", "\r").rstrip(),
    "bom": "\ufeff" + CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "quoted decimal commas": 'name,x,y\n"007","1,5","-20,25"\n"b, c","3","4000,125"\n"d","5,5","6"\n',
    "case and spaces": CLEAN.replace("name,x,y", "Name , X , Y ").replace(",1.5,", ", +1.5e0 , "),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n  \n"),
    "title": "Cells, 3 of them\n\n" + CLEAN,
    "padded title": "Experiment 12;;\nRows;3;\n;;\n" + SEMICOLONS,
    "title with a quote": '"Big" cells; day 2\n' + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "group names": "about,position,position\n" + CLEAN,
    "comment header": "# " + CLEAN,
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "wrapped header": CLEAN.replace("name,x,y", '"name,""x"",""y"""'),
}


@pytest.mark.parametrize("form", SAVED)
def test_each_way_of_saving_gives_the_clean_result(form, tmp_path):
    table = parsed(SAVED[form])
    assert table.numbers([table.pick("x"), table.pick("y")]).tolist() == VALUES
    assert table.column(table.pick("name")).tolist() == ["007", "b, c", "d"]
    table.write_labelled(tmp_path / "a", "cluster", np.array([4, -1, 12]))
    again = parsed((tmp_path / "a").read_bytes())
    assert again.names == [*table.names, "cluster"]
    assert again.numbers([again.pick(name) for name in ("x", "y", "cluster")]).T.tolist() == [
        *np.transpose(VALUES).tolist(),
        [4, -1, 12],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n \n", "the file is empty"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        (CLEAN + "e,1", "line 5 has 2 cells where the table has 3"),
        ("x,y\r\n1\r\n2,3\r\n4,5\r\n", "line 2 has 1 cell"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "line 2 has 4 cells where the table has 2"),
        (CLEAN.replace("5.5", "5.5 mm"), "line 4: '5.5 mm' in column 'x' is not a plain number"),
        (CLEAN.replace("1.5", "#REF!"), "line 2: '#REF!'"),
        (CLEAN.replace("y\n", "y\n,nm,nm\n"), "line 2: 'nm'"),
        (CLEAN.replace("4000.125", '"4,000"'), "line 3: '4,000' .* has a comma"),
        (CLEAN.replace("4000.125", '"4,000.125"'), "line 3: '4,000.125'"),
        ("x\ty\n1,500\t2\n12,250\t3\n", "line 2: '1,500' .* decimal comma or a thousands comma"),
        (CLEAN + "Total,10,3985.875\n", "line 5 holds totals"),
    ],
)
def test_a_fault_or_an_ambiguity_is_named_with_its_line(text, message):
    with pytest.raises(ValueError, match=message):
        parsed(text).numbers(["x", "y"])


def test_the_decimal_mark_can_be_given():
    assert parsed("x\ty\n1,500\t2\n", decimal=",").numbers(["x"]).tolist() == [[1.5]]
    assert parsed("x;y\n1,500;2\n").numbers(["x"]).tolist() == [[1.5]]


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1.5,2\n3,4\n", ["0", "1"], 2),
        ("1.5,\n3,4\n", ["0", "1"], 2),
        ("# made up\n1.5,2,a\n3,4,b\n", ["0", "1", "2"], 2),
        ("0,1\n3.5,4\n", ["0", "1"], 1),
        (",0,1\n0,3.5,4\n", ["", "0", "1"], 1),
        ("id,2019,2020\n1,3.5,4\n", ["id", "2019", "2020"], 1),
        ("a,a,a.1\n", ["a", "a.1", "a.1.1"], 0),
        ("Cells, day 2\nx,y\n1,2\n", ["x", "y"], 1),
        ("Cells, day 2\n\na,b\n1,2\n", ["a", "b"], 1),
        ("value\n1.5\n2\n", ["value"], 2),
    ],
)
def test_headers(text, names, rows):
    table = parsed(text)
    assert (table.names, len(table)) == (names, rows)


def test_codes_are_not_numeric_but_grouped_digits_are():
    assert parsed('zip,a,b,day\n01234,1,"1,234.5",31.01.2024\n54321,2,"2,000.25",01.02.2024\n').numeric_names() == [
        "a",
        "b",
    ]


def test_columns_take_a_type_only_where_it_loses_nothing():
    table = parsed("a,b,c,d,e\n1,1.5,01,12345678901234567890,NA\n2,,2,1,-Infinity\n")
    assert [table.column(name).dtype.kind for name in table.names] == list("ifOOf")
    assert_array_equal(table.numbers(["b", "e"]), [[1.5, np.nan], [np.nan, -np.inf]])


@given(
    st.lists(st.text('ab ,;"\n\r\té'), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_cell_that_the_csv_module_writes_is_read(cells, separator, quoting):
    text = io.StringIO(newline="")
    rows = [("x", "note", "y"), *((i, cell, i / 4) for i, cell in enumerate(cells))]
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(rows)
    table = parsed(text.getvalue())
    assert table.numbers(["y", "x"]).tolist() == [[i / 4, i] for i in range(len(cells))]
    texts, codes = table.categories("note")
    assert [texts[code] for code in codes] == [cell.strip(" \t") for cell in cells]


@given(st.lists(st.from_regex(r"-?[0-9]{1,16}\.[0-9]{0,16}", fullmatch=True), min_size=1))
def test_decimals_are_rounded_correctly(cells):
    assert parsed("\n".join(["v", *cells])).numbers(["v"])[:, 0].tolist() == list(map(float, cells))


@given(st.lists(st.from_regex(r" ?[-+]?[0-9]{1,18}(\.[0-9]{0,4})?(e-?[0-9])? ?", fullmatch=True), min_size=1))
def test_numbers_of_any_length_are_read_wherever_they_stand_in_a_row(cells):
    rows = [[cell, *cells[:2]] for cell in cells]
    names = list("abc"[: len(rows[0])])
    table = parsed("\n".join(";".join(row) for row in [names, *rows]))
    assert table.numbers(names).tolist() == [list(map(float, row)) for row in rows]


@given(arrays(np.float64, st.integers(1, 30)))
def test_floats_are_written_and_read_exactly(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "floats.csv"
    write_csv(path, {"i": np.arange(len(values)), "v": values}, RUNTIME)
    assert "e" not in path.read_text()
    assert_array_equal(pd.read_csv(path)["v"], values)
    assert_array_equal(open_table(path, RUNTIME).numbers(["v"])[:, 0], values)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_table_of_several_megabytes(newline, tmp_path):
    n = 150_000
    notes = ["plain text"] * (n - 100) + ['"two\nlines"'] * 100
    lines = [f"{i},{i / 8},{note}" for i, note in enumerate(notes)]
    table = parsed(newline.join(["x,y,note", *lines]))
    assert_array_equal(table.numbers(["x", "y"]), np.arange(n)[:, None] / [1, 8])
    table.write_labelled(tmp_path / "a", "cluster", np.arange(n), np.arange(n) % 3 > 0)
    expected = ["x,y,note,cluster", *(f"{line},{i}" for i, line in enumerate(lines) if i % 3)]
    assert (tmp_path / "a").read_bytes() == newline.join(expected).encode()
    with pytest.raises(ValueError, match="line 140002 has 4 cells"):
        parsed(newline.join(["x,y,note", *lines[:140_000], "1,2,3,4", *lines]))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([Trap(tmp_path / "ran")]), allow_pickle=True)
    with pytest.raises(ValueError, match="Python objects"):
        open_table(tmp_path / "a.npy", RUNTIME)
    assert not (tmp_path / "ran").exists()


def test_sizes_past_the_limits_are_refused_unread(tmp_path, monkeypatch):
    np.lib.format.open_memmap(tmp_path / "long.npy", "w+", np.int8, (1_000_000_001, 1)).flush()
    with pytest.raises(ValueError, match="1,000,000,001 rows, and the limit is 1,000,000,000"):
        open_table(tmp_path / "long.npy", RUNTIME)
    (tmp_path / "long.npy").unlink()
    with pytest.raises(ValueError, match="1,000,002 columns"):
        parsed("1," * 1_000_001 + "1")
    monkeypatch.setattr("denscan.tables.limits.MAX_UNPACKED_BYTES", 500_000)
    pq.write_table(pa.table({"x": np.zeros(100_000)}), tmp_path / "a.parquet")
    with pytest.raises(ValueError, match="GiB, and the limit"):
        open_table(tmp_path / "a.parquet", RUNTIME)
