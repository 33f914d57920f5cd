import csv
import io
import json

import numpy as np
import pytest

from vicinal.cli.writing.formats import as_csv, as_json, as_table
from vicinal.cli.writing.output import Output
from vicinal.values.errors import InvalidInput


def text(form, names, *block):
    return "".join(form(names, [block]))


def test_floats_come_back_to_the_bit_in_every_format():
    values = np.random.default_rng(0).integers(0, 0x7FF0 << 48, (50_000, 3)).view(np.float64)
    values[0] = 5e-324, -0.0, 0.1
    shown = {form: text(form, "abc", values[:, 0], values[:, 1:]) for form in (as_csv, as_json, as_table)}
    assert np.loadtxt(io.StringIO(shown[as_csv]), delimiter=",", skiprows=1).tobytes() == values.tobytes()
    assert np.loadtxt(io.StringIO(shown[as_table]), skiprows=1).tobytes() == values.tobytes()
    assert np.array([list(row.values()) for row in json.loads(shown[as_json])]).tobytes() == values.tobytes()


def test_text_and_gaps():
    words = ["007", 'a "b", c', "null", "two\nlines", "é", None]
    block = np.array(words, object), np.array([1, 2, 3, 4, 5, np.nan])
    rows = list(csv.reader(io.StringIO(text(as_csv, ["word", "n"], *block))))
    assert [row[0] for row in rows[1:-1]] == words[:-1]
    assert rows[-1] == ["", ""]
    objects = json.loads(text(as_json, ["word", '%s "n"'], *block))
    assert [row["word"] for row in objects] == words
    assert objects[-1]['%s "n"'] is None


@pytest.mark.parametrize("word", ['a"b', "a,b", "a\nb", "a\rb", "", " a", '",\n  "', "[é]"])
def test_one_awkward_text_among_plain_ones(word):
    block = np.array(["a", word, "b"], object), np.arange(3)
    rows = list(csv.reader(io.StringIO(text(as_csv, "wn", *block), newline="")))
    assert rows[1:] == [["a", "0"], [word, "1"], ["b", "2"]]
    assert [row["w"] for row in json.loads(text(as_json, "wn", *block))] == ["a", word, "b"]


@pytest.mark.parametrize("formula", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"])
def test_a_formula_stays_text_in_csv(formula):
    shown = text(as_csv, [formula], np.array([formula, "-1.5"], object))
    assert list(csv.reader(io.StringIO(shown))) == [["'" + formula], ["'" + formula], ["-1.5"]]


def test_a_table_is_aligned_and_sends_no_commands_to_the_terminal():
    shown = text(as_table, ["id", "word"], np.array([5, 100]), np.array(["\x1b[2J", "b"], object))
    assert shown == " id  word\n  5  \\x1b[2J\n100  b\n"


def test_no_rows_still_give_a_header():
    assert [text(form, "ab", np.empty(0)) for form in (as_csv, as_table)] == ["a,b\n", "a  b\n"]
    assert json.loads(text(as_json, "ab", np.empty(0))) == []


@pytest.mark.parametrize("failure", [InvalidInput, KeyboardInterrupt])
def test_a_failed_run_leaves_the_output_file_alone(tmp_path, failure):
    def blocks():
        yield [np.arange(3)]
        raise failure

    path = tmp_path / "out.csv"
    path.write_text("before")
    with pytest.raises(failure):
        Output(path=path).write(["n"], blocks())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["before"]


def test_an_output_file_keeps_its_links_and_permissions(tmp_path):
    path, link = tmp_path / "private", tmp_path / "out.json"
    path.touch(0o600)
    link.symlink_to(path)
    Output(path=link).write(["n", "n"], [[np.array([1]), np.array([2])]])
    assert json.loads(path.read_text()) == [{"n": 1, "n_": 2}]
    assert path.stat().st_mode & 0o777 == 0o600
