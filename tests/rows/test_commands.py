"""`upsert`, `export`, `--where`, `--id` and `--tag`."""

import json
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from vicinal.cli import main

SHOP = """sku,width,depth,kind,color,year,zip,sold,price
007,1,0,lamp,red,2019,01234,true,1.5
-x,2,0,desk,blue,2020,10001,false,20
c,3,0.5,desk,"red, dark",2021,10001,TRUE,3
d,4,0,lamp,red,2022,94110,false,4.25
"""
ROLES = "--id sku --label kind --tag color,year,zip,sold,price"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shop.csv").write_text(SHOP)


@pytest.fixture
def on(shared_client, remote):
    """The flag for a server that holds the model `shop`."""
    run(f"fit shop shop.csv {ROLES} --server {shared_client.address}")
    return f"--server {shared_client.address}"


def run(command, code=0):
    result = CliRunner().invoke(main, shlex.split(command))
    assert result.exit_code == code, result.output
    return result


def column(command, name):
    return [row[name] for row in json.loads(run(f"{command} --format json").stdout)]


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ("color=red", ["007", "d"]),
        ("'color=blue, \"red, dark\"'", ["-x", "c"]),
        ("color!=red --where 'year > 2020'", ["c"]),
        ("'year>=2020' --where 'year<2022'", ["-x", "c"]),
        ("zip=01234", ["007"]),
        ("SOLD=true", ["007", "c"]),
        ("'price<=3'", ["007", "c"]),
        ("id=d,007", ["007", "d"]),
        ("color=green", []),
    ],
)
def test_where_narrows_a_file_and_a_server_alike(on, where, ids):
    assert column(f"query shop --row 0,0 -k 4 --where {where} {on}", "id") == ids
    assert column(f"query shop.csv --row 0,0 -k 4 {ROLES} --where {where}", "id") == ids
    assert column(f"export shop --where {where} {on}", "id") == ids


def test_results_carry_the_servers_ids_and_tags(on):
    found = run(f"query shop -k 1 --include tags --include labels --where year=2019,2020 {on}").stdout
    assert found.splitlines()[:2] == [
        "query,rank,id,distance,label,color,year,zip,sold,price",
        "007,1,'-x,1.0,desk,blue,2020,10001,false,20.0",
    ]
    assert run(f"pairwise shop --row 0,0 {on}").stdout.startswith("query,007,'-x,c,d\n")
    assert column(f"predict shop --row 0,0 -k 1 --where 'year>2019' {on}", "prediction") == ["desk"]


def test_upsert_adds_and_replaces(on):
    Path("moved.csv").write_text("depth,sku,Color,width\n9,007,green,8\n")
    Path("new.csv").write_text(SHOP.splitlines()[0] + "\n5,5,5,sofa,7,2023.0,5,false,6\n")
    run(f"upsert shop moved.csv --id sku {on}")
    assert "Stored 1 row" in run(f"upsert shop new.csv --id sku --label kind {on}").stderr
    assert run(f"export shop {on}").stdout.splitlines()[-2:] == [
        "007,8.0,9.0,lamp,green,2019,01234,true,1.5",
        "5,5.0,5.0,sofa,7,2023,5,false,6.0",
    ]


@pytest.mark.parametrize("file", ["out.csv", "out.json"])
def test_an_export_goes_back_in_unchanged(on, shared_client, file):
    shared_client.fit(
        "plain", [[0.1, 2], [3, 4]], targets=[[1, 2], [3, 4]], ids=[2**62 + 1, -5], tags={"n": [1, 2]}
    )
    shared_client.fit("numbered", [[1], [2]], labels=[7, 8])
    for name in ("shop", "plain", "numbered"):
        before = run(f"export {name} {on}").stdout
        run(f"export {name} -o {file} {on}")
        run(f"upsert {name} {file} {on}")
        assert run(f"export {name} {on}").stdout == before


def test_skipped_rows_keep_their_numbers_on_a_server(on):
    Path("gaps.csv").write_text("x,y\n1,2\n,3\n4,5\n")
    run(f"fit gaps gaps.csv --drop-incomplete {on}")
    assert "new ids 3 to 4" in run(f"upsert gaps gaps.csv --drop-incomplete {on}").stderr
    assert column(f"export gaps {on}", "id") == [0, 2, 3, 4]


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("upsert shop bad.csv", "sku,width,depth\nd,1,2\n", "'sku', which are not features"),
        ("upsert shop bad.csv", "id,width,depth,year\nc,1,2,3\nd,1,2,soon\n", "line 3, column 'year'"),
        ("upsert shop bad.csv", "id,width,depth\nd,1,2\nd,1,2\n", "repeats the id 'd'"),
        ("upsert shop bad.csv", "id,width,depth\nd,1,2\nnew,1,2\n", "needs its label"),
        ("upsert shop bad.csv", "id,width\nd,1\n", "lacks the features 'depth'"),
        ("upsert shop bad.csv", "id,width,depth\n", "has no rows"),
        ("export shop --where colour=red", "", "no tag 'colour'"),
        ("export shop --where color", "", "takes a condition such as"),
        ("export shop --where year=soon", "", "must be a number"),
        ("export shop --where year=1 --where year=2", "", "twice"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(on, shared_client, command, text, message):
    Path("bad.csv").write_text(text)
    version = shared_client.model("shop").info().version
    assert message in run(f"{command} {on}", 2).stderr
    assert shared_client.model("shop").info().version == version
