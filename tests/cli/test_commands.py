import csv
import io
import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.spatial.distance import cdist

from vicinal.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    for name in ("crowd.csv", "newcomers.csv"):
        shutil.copy(EXAMPLES / name, tmp_path)
    monkeypatch.chdir(tmp_path)


def run(command, code=0):
    result = CliRunner().invoke(main, shlex.split(command))
    assert result.exit_code == code, result.output
    return result


def lines(command):
    return run(command).stdout.splitlines()


def column(command, name):
    return [row[name] for row in csv.DictReader(io.StringIO(run(command).stdout))]


def test_query_finds_the_crowds_nearest():
    result = run("query crowd.csv --row 150,45 -k 3 --label group")
    assert (
        result.stdout == "query,rank,id,distance,label\n0,1,0,5.0,child\n0,2,1,10.0,adult\n0,3,2,13.0,child\n"
    )
    assert result.stderr.startswith("Took 11 rows and 2 features from crowd.csv: 'height', 'weight'.")


@pytest.mark.parametrize(
    ("flags", "distances"),
    [
        ("-k 3 --metric manhattan", [7, 14, 17]),
        ("-k 3 --metric minkowski --p 3", [4.49794145, 8.99588289, 12.28264236]),
        ("-k 3 --standardize", [0.23315092, 0.46630184, 0.61798891]),
        ("--radius 13", [5, 10, 13]),
        ("--radius 13 --limit 2", [5, 10]),
        ("--radius 1", []),
    ],
)
def test_options_reach_the_search(flags, distances):
    found = column(f"query crowd.csv --row 150,45 --ignore group {flags}", "distance")
    assert list(map(float, found)) == pytest.approx(distances)


def test_many_queries_agree_with_scipy():
    rng = np.random.default_rng(0)
    rows, queries = rng.normal(size=(50, 3)), rng.normal(size=(1000, 3))
    np.save("rows.npy", rows)
    np.savetxt("queries.csv", queries, delimiter=",")
    table = cdist(queries, rows, "chebyshev")
    found = np.loadtxt(lines("query rows.npy queries.csv -k 2 --metric chebyshev")[1:], delimiter=",")
    assert found[:, :2].tolist() == [[query, rank] for query in range(1000) for rank in (1, 2)]
    assert found[:, 2].tolist() == table.argsort()[:, :2].ravel().tolist()
    assert found[:, 3].tolist() == np.sort(table)[:, :2].ravel().tolist()
    measured = np.loadtxt(lines("pairwise rows.npy queries.csv --metric chebyshev")[1:], delimiter=",")
    assert measured[:, 1:].tolist() == table.tolist()


def test_ids_stay_as_typed_and_skipped_rows_keep_their_numbers():
    Path("a.csv").write_text("name,x\n007,1\n008,\n=A1,4\n010,9\n")
    flags = "--drop-incomplete --id name"
    assert lines(f"query a.csv -k 1 {flags}")[1:] == ["007,1,'=A1,3.0", "'=A1,1,007,3.0", "010,1,'=A1,5.0"]
    assert lines(f"pairwise a.csv {flags}")[:2] == ["query,007,'=A1,010", "007,0.0,3.0,8.0"]
    numbered = lines("query a.csv a.csv -k 1 --drop-incomplete --ignore name")
    assert numbered[1:] == ["0,1,0,0.0", "2,1,2,0.0", "3,1,3,0.0"]


def test_predict_writes_each_row_in_its_place():
    Path("q.csv").write_text("Weight,who,height\nNA,first,1\n45,007,150\n,third,2\n70.5,d,172\n3,last,\n")
    assert lines(
        "predict crowd.csv q.csv -k 3 --label group --ignore who --drop-incomplete --probabilities"
    ) == [
        "Weight,who,height,prediction,probability_adult,probability_child",
        ",first,1,,,",
        f"45.0,007,150,child,{1 / 3},{2 / 3}",
        ",third,2,,,",
        "70.5,d,172,adult,1.0,0.0",
        "3.0,last,,,,",
    ]


def test_skipped_rows_stay_in_place_across_batches():
    Path("a.csv").write_text("x,y\n" + "".join(f"{x},{2 * x}\n" for x in range(1000)))
    Path("q.csv").write_text("x\n" + "".join("NA\n" if x % 3 else f"{x}\n" for x in range(999)))
    found = column("predict a.csv q.csv -k 1 --target y --drop-incomplete", "prediction")
    assert found == ["" if x % 3 else f"{2 * x}.0" for x in range(999)]


def test_predict_takes_several_targets_and_vote_options():
    Path("a.csv").write_text("x,y,z\n4,10,1\n4,30,3\n9,500,5\n")
    found = json.loads(run("predict a.csv --row 4 -k 3 --target y,z --weights distance --format json").stdout)
    assert found == [{"x": 4, "prediction_y": 20, "prediction_z": 2}]


def test_hamming_compares_text():
    Path("a.csv").write_text("color,size,kind\nred,S,a\nblue,L,b\n")
    assert lines("predict a.csv --row blue,M -k 1 --label kind --metric hamming") == [
        "color,size,prediction",
        "blue,M,b",
    ]


@pytest.mark.parametrize(
    ("command", "header"),
    [
        ("query", "query,rank,id,distance,label"),
        ("predict", "height,weight,prediction"),
        ("pairwise", "query,0,1"),
    ],
)
def test_no_queries_give_no_rows(command, header):
    Path("q.csv").write_text("height,weight\n")
    [line] = lines(f"{command} crowd.csv q.csv --label group")
    assert line.startswith(header)


def test_a_fit_warns_of_what_looks_wrong():
    Path("a.csv").write_text("user_id,a,b,kind\n900,1,1,Cat\n15,2,3,cat\n")
    said = run("query a.csv -k 1 --label kind").stderr
    assert "--ignore user_id" in said
    assert "--standardize" in said
    assert "'Cat' and 'cat'" in said
    assert "Warning" not in run("query crowd.csv --label group").stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("query crowd.csv --row 150,45", "--label group"),
        ("query nowhere.csv", "cannot read nowhere.csv: No such file"),
        ("query crowd.csv --label grp", "no column 'grp'"),
        ("query crowd.csv --ignore group,grp", "no column 'grp'"),
        ("query crowd.csv --id group", "repeats the id 'child'"),
        ("query crowd.csv --label group --metric l2", "did you mean 'euclidean'"),
        ("query crowd.csv --label group --row 1,2 -k 12", "11"),
        ("query crowd.csv --label group --row 1,2,3", "3 columns"),
        ("query crowd.csv --label group --row 1,x", "'x'"),
        ("query crowd.csv --label group -k 1 --radius 1", "not both"),
        ("query crowd.csv newcomers.csv --row 1,2", "not both"),
        ("query crowd.csv newcomers.csv --metric hamming", "lacks the features 'group'"),
        ("query newcomers.csv crowd.csv", "--ignore group"),
        ("query crowd.csv --label group -o ./crowd.csv", "is an input"),
        ("query crowd.csv --label group -o out.parquet", "--format"),
        ("query crowd.csv --label group -o nowhere/out.csv", "no directory"),
        ("predict crowd.csv newcomers.csv", "--label"),
        ("predict crowd.csv --label group", "QUERIES"),
        ("predict crowd.csv --row 1,2 --target group", "--label takes classes"),
    ],
)
def test_bad_input_exits_with_2_and_prints_no_results(command, message):
    result = run(command, code=2)
    assert message in result.stderr.splitlines()[-1]
    assert not result.stdout


def test_the_flags_of_one_file_leave_the_other_alone():
    Path("a.csv").write_text("Made,today\n" + Path("crowd.csv").read_text())
    Path("q.csv").write_text("0,1\n150,45\n")
    assert "--queries-no-header" in run("query a.csv q.csv --skip-lines 1 --label group", code=2).stderr
    assert column("query a.csv q.csv -k 1 --skip-lines 1 --label group --queries-no-header", "query") == [
        "0",
        "1",
    ]
