import csv
import gzip
import io
import pickle
import random
from datetime import date
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from vicinal.cli.reading.columns import Roles, choose_for_fit
from vicinal.cli.reading.files import open_sheet
from vicinal.cli.reading.layout import Layout
from vicinal.cli.reading.rows import read_rows
from vicinal.values.errors import InvalidInput

CLEAN = "x,y,kind\n1.5,20,007\n-3,0.25,b\n4,6,007\n"
VALUES = [[1.5, 20], [-3, 0.25], [4, 6]]
FRAME = pd.DataFrame({"x": [1.5, -3, 4], "y": [20, 0.25, 6], "kind": ["007", "b", "007"]})
LONG = "x,y,kind\n" + "1,2,a\n" * 30_000


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(file, layout=None, categories=False, **roles):
    with open_sheet(file, Layout(**layout or {})) as sheet:
        return read_rows(sheet, choose_for_fit(sheet, Roles(**roles)), Roles(**roles), categories)


def read_text(text, layout=None, **roles):
    Path("data.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read("data.csv", layout, **roles)


def assert_clean(rows):
    assert rows.table.names == ("x", "y")
    assert rows.table.values.tolist() == VALUES
    assert rows.labels == ["007", "b", "007"]


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("0.25", '"0,25"'),
    "byte-order mark": "\ufeff" + CLEAN.replace("x", '"x"'),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "title": "Survey\n\n" + CLEAN,
    "title on windows": ("Survey\n\n" + CLEAN).replace("\n", "\r\n"),
    "title on an old mac": ("Survey\n\n" + CLEAN).replace("\n", "\r"),
    "padded title": "Survey,,\n,,\n" + CLEAN,
    "title of two lines": '"Survey\nof May",,\n' + CLEAN,
    "comments": "# Exported today\n# By hand\n" + CLEAN,
    "blank start": "\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n-3", "\n\n,,\n , ,\n-3") + ",,\n\n",
    "line of spaces": CLEAN.replace("\n-3", "\n   \n-3"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes after spaces": CLEAN.replace(",b", ', "b"'),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header": CLEAN.replace("\n", ",\n", 1),
    "pandas index": FRAME.to_csv(),
    "pandas index twice": FRAME.reset_index(names="Unnamed: 0").to_csv(),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_a_text_file_as_people_save_it(form):
    assert_clean(read_text(SAME_AS_CLEAN[form], label="kind"))


@pytest.mark.parametrize(
    ("text", "message", "layout"),
    [
        (CLEAN.encode("utf-16"), "not UTF-8 text.*--encoding", {"encoding": "utf-16"}),
        (("Café\n" + CLEAN).encode("cp1252"), "not UTF-8 text.*--encoding", {"encoding": "cp1252"}),
        ("Made,today\n" + CLEAN, "line 2 .* has 3 cells, but line 1 has 2.*--skip-lines", {"skip_lines": 1}),
        (CLEAN.replace(",", "  "), "no column 'kind'", {"delimiter": " "}),
    ],
)
def test_a_flag_settles_what_was_refused(text, message, layout):
    with pytest.raises(InvalidInput, match=message):
        read_text(text, label="kind")
    assert_clean(read_text(text, layout, label="kind"))


@pytest.mark.parametrize("text", ["a;b\n1,234;5\n", "a;b\n1.234;5\n", 'a,b\n"1,234",5\n', "a\tb\n1,234\t5\n"])
def test_a_number_with_two_readings_is_asked_about(text):
    with pytest.raises(InvalidInput, match=r"line 2.*--decimal"):
        read_text(text)
    mark, other = ".," if "1.234" in text else ",."
    assert read_text(text, {"decimal": mark}).table.values.tolist() == [[1.234, 5]]
    assert read_text(text, {"decimal": other}).table.values.tolist() == [[1234, 5]]


@pytest.mark.parametrize("row", ["1,470.5;2,000", "1.470,5;2.000", "1\xa0470,5;2\xa0000"])
def test_a_number_that_shows_its_notation_settles_the_others(row):
    assert read_text(f"a;b\n{row}\n").table.values.tolist() == [[1470.5, 2000]]


def test_decimal_commas_do_not_become_separators():
    assert read_text("1,5;2,5\n3,25;4,5\n").table.values.tolist() == [[1.5, 2.5], [3.25, 4.5]]
    assert read_text("a, cm;b, kg\n1,5;2,5\n").table.names == ("a, cm", "b, kg")


@pytest.mark.parametrize("cell", ["a;b;c;d;e", "a|b|c|d|e", "a\tb\tc\td", "it's", "#1", '5" nail'])
def test_punctuation_in_text_is_only_text(cell):
    rows = read_text(f"kind,x\n{cell},1\n{cell},2\n", label="kind")
    assert (rows.labels, rows.table.values.tolist()) == ([cell, cell], [[1], [2]])


def test_a_file_without_a_header_keeps_its_first_row():
    rows = read_text("1,2,a\n3,4,b\n5,6,a\n", label="3")
    assert (rows.table.names, rows.table.values.tolist()) == (None, [[1, 2], [3, 4], [5, 6]])
    assert read_text("\ufeff7,2\n3,4\n").table.values.tolist() == [[7, 2], [3, 4]]


@pytest.mark.parametrize("first", ["0,1,2", "country,2019,2020"])
def test_a_first_line_that_may_be_a_header_is_asked_about(first):
    text = f"{first}\n5,6,7\n"
    with pytest.raises(InvalidInput, match=r"line 1 .* --header or --no-header"):
        read_text(text)
    assert read_text(text, {"header": True}).table.values.tolist() == [[5, 6, 7]]
    assert len(read_text(text, {"header": False}, ignore=("1",)).table) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("x,y,kind\n1,2,a\n\n3,,b\n", "line 4, column 'y' of data.csv is empty or NA.*--drop-incomplete"),
        ('x,y,kind\n1,2,"a\nb"\n3,NA,b\n', "line 4, column 'y'"),
        ("x,y,kind\n1,2,a\n3,4,NA\n", "line 3, column 'kind'.*--keep-na"),
        ("x,y,kind\n1,2,a\n3,4,b\n5,inf,c\n", "line 4, column 'y' of data.csv is 'inf'"),
        ("x,y,kind\n1,2,a\n3,4,b\n5,1_2,c\n", "line 4, column 'y' of data.csv is '1_2'"),
        ("x,city,kind\n1,Oslo,a\n2,Rome,b\n", "column 'city'.*--label city or --id city.*--ignore city"),
        ("x,y,kind\n1,,a\n2,,b\n", "no values in 'y'.*--ignore"),
        ("x,y,kind\n1,9007199254740993,a\n", "line 2, column 'y'.*float64 cannot hold"),
        ("x,x,kind\n1,2,a\n", "2 columns are named 'x'"),
        ("x;y;kind\n1,5;2.5;a\n", "'1,5'.*--decimal"),
        (LONG + "1,2,a,9\n", "line 30002 of data.csv has 4 cells"),
        (LONG + "1,1_2,a\n", "line 30002, column 'y' of data.csv is '1_2'"),
        (LONG + "1,0x10,a\n", "line 30002, column 'y' of data.csv is '0x10'"),
        (LONG + "NA,NA,NA\n", "line 30002, column 'x' of data.csv is empty"),
        ("x;kind\n" + "1,5;a\n" * 300 + "1.234;a\n", r"line 302, column 'x' .* '1.234'.*--decimal"),
        (LONG + "1,2\n", "line 30002 of data.csv has 2 cells"),
        (LONG + '1,2,"a\n3,4,b\n', "line 30002 of data.csv has a quote"),
        (LONG + "1,oops,a\n", "line 30002, column 'y' of data.csv is 'oops'"),
        (LONG.encode() + b"1,2,\xe9\n", "not UTF-8"),
    ],
    ids=lambda value: repr(value[-30:]),
)
def test_a_fault_is_named_with_its_place(text, message):
    with pytest.raises(InvalidInput, match=message):
        read_text(text, label="kind")


@pytest.mark.parametrize("shift", range(4))
def test_a_code_is_not_taken_for_a_number_where_two_blocks_meet(shift):
    with pytest.raises(InvalidInput, match="'1_2'"):
        read_text("x\n" + "1\n" * (2**17 - 2) + " " * shift + "1_2\n")


def test_a_typed_label_that_is_not_a_number_is_a_gap():
    pq.write_table(pa.table({"x": [1, 2, 3], "kind": [0.5, float("nan"), None]}), "a.parquet")
    assert read("a.parquet", label="kind", drop_incomplete=True).labels == [0.5]


def test_incomplete_rows_are_skipped_and_counted(capsys):
    text = "x,note,kind\n1,,a\n,,b\n3,,NA\n4,,c\n"
    rows = read_text(text, label="kind", ignore=("note",), drop_incomplete=True)
    assert (rows.positions.tolist(), rows.total, rows.labels) == ([0, 3], 4, ["a", "c"])
    assert "Skipped 2 of 4 rows" in capsys.readouterr().err
    rows = read_text(text, label="kind", ignore=("note",), drop_incomplete=True, keep_na=True)
    assert rows.labels == ["a", "NA", "c"]


def test_numbers_are_read_to_the_bit():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3000, 3)) * 10.0 ** rng.integers(-320, 300, (3000, 3))
    text = "a,b,c\n" + "\n".join(",".join(map(repr, row)) for row in values.tolist())
    for form in (text, text + "\n,,\n", text + "\n  \n"):  # Each takes another way through the reader.
        assert read_text(form).table.values.tobytes() == values.tobytes()
    assert read_text("a,b,c\nTRUE,false,1152921504606846976\n").table.values.tolist() == [[1, 0, 2**60]]


def test_a_very_wide_file_is_read_as_text_to_the_bit():
    values = np.random.default_rng(0).normal(size=(5, 1001))
    lines = [f"a,{','.join(map(repr, row))}" for row in values.tolist()]
    rows = read_text("\n".join([*lines[:2], "," * 1001, *lines[2:]]), label="1")
    assert (rows.table.values.tobytes(), rows.labels) == (values.tobytes(), ["a"] * 5)


def test_categories_agree_between_files():
    first = read_text(
        "color,doors\nred,2\nblue,5more\nred,4\n", {"header": True}, categories=True
    ).table.values
    second = read_text("color,doors\nblue,2\n", categories=True).table.values
    assert (first == second).tolist() == [[False, True], [True, False], [False, False]]
    assert first[0, 0] == first[2, 0]


@pytest.mark.parametrize("name", ["a*.csv", "a[1].csv", "it's; --.csv", "http:/x=1/a.csv", "~", "a\\b?.csv"])
def test_a_file_name_is_only_a_name(name):
    Path("a1.csv").write_text("x,y,kind\n0,0,other\n")
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(CLEAN)
    assert_clean(read(name.replace(":/", "://"), label="kind"))


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.parquet", lambda name: FRAME.set_axis([5, 2, 9]).to_parquet(name)),
        ("a.jsonl", lambda name: FRAME.to_json(name, orient="records", lines=True)),
        ("a.json", lambda name: FRAME.to_json(name, orient="records")),
        ("a.XLSX", lambda name: FRAME.to_excel(Path(name), engine="openpyxl", startrow=2, startcol=1)),
        ("a.csv.gz", lambda name: Path(name).write_bytes(gzip.compress(CLEAN.encode()))),
    ],
)
def test_other_formats(name, save):
    save(name)
    assert_clean(read(name, label="kind"))
    Path(name).write_bytes(Path(name).read_bytes()[:-9])
    with pytest.raises(InvalidInput, match=f"cannot read {name}"):
        read(name, label="kind")


def test_a_parquet_column_of_vectors_is_many_features():
    vectors = pa.array(VALUES, pa.list_(pa.float32()))
    pq.write_table(pa.table({'v"; --': vectors, "n": [2**60 + 1, 1, 2]}), "a.parquet")
    rows = read("a.parquet", columns=('v"; --',), id="n")
    assert (rows.table.values.dtype, rows.table.values.tolist()) == (np.float32, VALUES)
    assert rows.ids.tolist() == [2**60 + 1, 1, 2]


def test_json_text_stays_as_typed():
    ids = ["2020-1-2", "2020-01-02T10:00:00Z", "10:00", "0E984725-C51C-4BF4-9960-E1C80E27ABA0"]
    for id_ in ids:
        Path("a.jsonl").write_text(f'{{"id": "{id_}", "x": 1}}\n\n')
        assert read("a.jsonl", id="id").ids.tolist() == [id_]
    Path("a.jsonl").write_text('{"x": 1, "k": "007"}\n{"x": "2.5", "k": 7}\n{"k": "a"}\n')
    rows = read("a.jsonl", label="k", drop_incomplete=True)
    assert (rows.table.values.tolist(), rows.labels) == ([[1], [2.5]], ["007", "7"])


def test_a_workbook_names_its_sheets_and_cells():
    book = openpyxl.Workbook()
    for row in [["Title"], [], ["x", "kind"], [0.1, 7], [2, 7], ["#DIV/0!", 8], [date(2020, 1, 2), 8]]:
        book.active.append(row)
    book.create_sheet("Empty")
    book.save("a.xlsx")
    with pytest.raises(InvalidInput, match=r"line 6, column 'x' of a.xlsx is '#DIV/0!'"):
        read("a.xlsx", label="kind")
    book.active.delete_rows(6, 2)
    book.create_sheet("Notes").append(["hello"])
    book.save("a.xlsx")
    with pytest.raises(InvalidInput, match=r"'Sheet', 'Notes'.*--sheet"):
        read("a.xlsx", label="kind")
    rows = read("a.xlsx", {"sheet": "Sheet"}, label="kind")
    assert (rows.table.values.tolist(), rows.labels) == ([[0.1], [2]], ["7", "7"])


def test_npy_keeps_its_type():
    np.save("a.npy", np.asfortranarray([[1, 2, 7], [3, 4, 8]], ">i2"))
    rows = read("a.npy", label="3")
    assert (rows.table.values.dtype, rows.table.values.tolist(), rows.labels) == (
        np.int16,
        [[1, 2], [3, 4]],
        [7, 8],
    )


def test_npy_is_never_unpickled():
    class Trap:
        def __reduce__(self):
            return Path.touch, (Path("sprung"),)

    np.save("a.npy", np.array([[Trap()]]), allow_pickle=True)
    Path("b.npy").write_bytes(pickle.dumps(Trap()))
    for name in ("a.npy", "b.npy"):
        with pytest.raises(InvalidInput, match=r"not a whole \.npy file of numbers"):
            read(name)
    assert not Path("sprung").exists()


@pytest.mark.parametrize("seed", range(40))
def test_awkward_text_comes_back_as_the_csv_module_wrote_it(seed):
    rng = random.Random(seed)
    pieces = ["a", "é", ",", ";", "\t", "|", '"', "'", "\n", "\r\n", " ", "#", "\\", "1"]
    ids = [f"<{''.join(rng.choices(pieces, k=rng.randrange(6)))}>" for _ in range(rng.randrange(3, 20))]
    header = rng.choice([[["the\nid", "x"]], [["the, id", "x"]], []])
    style = {"delimiter": rng.choice(",;\t"), "quoting": rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])}
    line_ends = rng.sample(["\n", "\r\n", "\r"], rng.choice([1, 1, 2]))
    text = rng.choice(["", "\ufeff"])
    for row in [*header, *zip(ids, range(len(ids)), strict=True)]:
        csv.writer(line := io.StringIO(), **style).writerow(row)
        text += line.getvalue().removesuffix("\r\n") + rng.choice(line_ends)
    rows = read_text(text, {"header": bool(header)}, id=header[0][0] if header else "1")
    assert (rows.ids.tolist(), rows.table.values[:, 0].tolist()) == (ids, list(range(len(ids))))
