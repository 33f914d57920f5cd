import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.cli.test_commands import column, lines, run, scratch  # noqa: F401
from vicinal import core
from vicinal.server import embedded

CROWD = "cluster crowd.csv --ignore group"


def texts_in(svg):
    return [each.text for each in ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_each_row_comes_back_with_its_group():
    result = run(f"{CROWD} --method dbscan --radius 20 --min-samples 2")
    assert result.stdout.splitlines()[:2] == ["height,weight,group,cluster,core", "147,41,child,0,true"]
    assert len(result.stdout.splitlines()) == 12
    assert "Found 3 groups" in result.stderr


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("dbscan", {"radius": 14, "min_samples": 3, "metric": "manhattan"}),
        ("hdbscan", {"min_cluster_size": 2, "min_samples": 1}),
        ("single", {"height": 10}),
        ("complete", {"n_clusters": 4, "metric": "minkowski", "p": 3}),
        ("average", {"n_clusters": 3, "metric": "cosine"}),
        ("ward", {"n_clusters": 3}),
        ("kmeans", {"n_clusters": 4, "seed": 3, "restarts": 2, "max_iterations": 1}),
        ("kmedoids", {"n_clusters": 3, "seed": 1, "metric": "hamming"}),
        ("som", {"grid": (2, 3), "epochs": 5, "seed": 2}),
    ],
)
def test_flags_reach_the_method_and_it_is_drawn(crowd, method, options):
    flags = " ".join(
        f"--{name.replace('_', '-')} '{str(value).strip('()')}'" for name, value in options.items()
    )
    labels = column(f"{CROWD} --standardize --method {method} {flags} --plot groups.svg", "cluster")
    assert (
        list(map(int, labels))
        == core.cluster(crowd.rows, method, standardize=True, **options).labels.tolist()
    )
    assert any("11 rows" in text for text in texts_in("groups.svg"))


def test_a_skipped_row_keeps_its_place_and_medoids_go_by_name():
    Path("towns.csv").write_text("town,x\nA,1\nB,\nC,2\nD,4\nE,90\n")
    assert lines("cluster towns.csv --id town --drop-incomplete --method kmedoids --n-clusters 2") == [
        "town,x,cluster,medoid",
        "A,1,0,C",
        "B,,,",
        "C,2,0,C",
        "D,4,0,C",
        "E,90,1,E",
    ]


def test_a_code_with_leading_zeros_is_warned_of_and_written_back_as_it_was():
    Path("zip.csv").write_text("zip,x\n00501,0.5\n99950,1.5\n")
    result = run("cluster zip.csv --method kmeans --n-clusters 1")
    assert result.stdout.splitlines()[1:] == ["00501,0.5,0", "99950,1.5,0"]
    assert ("--id zip or --ignore zip" in result.stderr, "--standardize" in result.stderr) == (True, False)


@pytest.mark.parametrize("columns", ["lat,lon", "lon,lat"])
def test_degrees_are_sent_to_haversine_and_drawn_with_north_up(columns):
    Path("a.csv").write_text("lat,lon\n40,-120\n41,-70\n")
    said = run(f"cluster a.csv --columns {columns} --method kmeans --n-clusters 1 --plot a.svg").stderr
    assert ("--metric haversine" in said, "--standardize" in said) == (True, False)
    texts = texts_in("a.svg")  # The axis across comes first, each with its ticks before its name.
    assert texts.index("−100") < texts.index("lon") < texts.index("lat")


def test_each_column_comes_back_in_its_place_and_type():
    rows = [
        "a,b,c,note,d,e,f",
        *(f"{row},1,2.5,x,3.5,4,{row}.0" for row in range(2000)),
        "1,2,3.0,y,4.0,5,0.5",
    ]
    Path("a.csv").write_text("\n".join(rows))
    for columns in ("a,b,c,d,e,f", "b,a,c,f,e,d", "c,e"):
        found = lines(f"cluster a.csv --columns {columns} --method kmeans --n-clusters 1")
        assert [line.rpartition(",")[0] for line in found] == rows


def test_a_maps_rows_say_where_their_unit_is():
    for row in json.loads(run(f"{CROWD} --method som --grid 2x3 --format json").stdout):
        assert divmod(row["cluster"], 3) == (row["unit_row"], row["unit_column"])


def test_centers_are_written_and_can_be_started_from(crowd):
    first = lines(f"{CROWD} --standardize --method kmeans --n-clusters 3 --centers centers.csv")
    expected = core.cluster(crowd.rows, "kmeans", n_clusters=3, standardize=True).centers
    assert np.array_equal(np.loadtxt("centers.csv", delimiter=",", skiprows=1), expected)
    assert lines(f"{CROWD} --standardize --method kmeans --init centers.csv --max-iterations 1") == first


def test_a_model_on_a_server(crowd):
    with embedded() as client:
        labels = client.fit("crowd", crowd.rows).cluster("ward", n_clusters=2).labels
        command = f"cluster crowd --server {client.address} --n-clusters 2 --plot tree.png --method"
        assert lines(f"{command} ward") == [
            "id,cluster",
            *(f"{row},{each}" for row, each in enumerate(labels)),
        ]
        assert Path("tree.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "options",
    ["kmeans --n-clusters 2", "som --grid 2,2", "kmedoids --n-clusters 2 --metric hamming"],
)
def test_a_servers_model_is_drawn_as_its_file_is(options):
    with embedded() as client:
        run(f"fit crowd crowd.csv --label group --server {client.address}")
        run(f"cluster crowd --server {client.address} --plot served.png --method {options}")
    run(f"cluster crowd.csv --label group --plot filed.png --method {options}")
    assert Path("served.png").read_bytes() == Path("filed.png").read_bytes()


def test_names_are_drawn_as_typed():
    Path("odd.csv").write_text("name,$a^$,<b>\n$\\x$,1,2\n_y&,3,4\n")
    command = "cluster odd.csv --plot odd.svg --method"
    run(f"{command} kmeans --n-clusters 1 --id name")
    assert {"$a^$", "<b>"} <= set(texts_in("odd.svg"))
    for rest in ("single --n-clusters 1 --id name", "som --grid 1,2 --label name"):
        run(f"{command} {rest}")
        assert {"$\\x$", "_y&"} <= set(texts_in("odd.svg"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("kmeans", "kmeans needs --n-clusters"),
        ("ward --n-clusters 2 --radius 3", "no option --radius; its options are --n-clusters, --height"),
        ("dbscan --radius 0", "--radius must be above 0"),
        ("som --grid 0,3", "the grid's rows must be"),
        ("dbscan --eps 0.1", "--radius"),
        ("kmeans -k 8", "--n-clusters"),
        ("kmeans --n-clusters 2 --centers a.csv -o a.csv", "which is the file of --output"),
        ("som --grid 3", "such as 10,20"),
        ("ward --n-clusters 2 --metric cosine", "use average"),
        ("kmeans --n-clusters 12", "there are 11 rows"),
        ("kmeans --n-clusters 2 --init newcomers.csv", "init has 3 centers"),
        ("ward --n-clusters 2 --plot tree.pdf", "name a .png or .svg file"),
        ("ward --n-clusters 2 --plot no/tree.png", "there is no directory"),
        ("ward --n-clusters 2 --centers c.csv", "is for kmeans and som"),
        ("kmeans --n-clusters 2 --centers crowd.csv", "would replace crowd.csv"),
        ("kmeans --n-clusters 2 --output crowd.csv", "would replace crowd.csv"),
    ],
)
def test_refusals(flags, message):
    result = run(f"{CROWD} --method {flags}", code=2)
    assert message in result.stderr
    assert not result.stdout
