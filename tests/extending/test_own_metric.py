"""A callable as the metric, in `core` and as a server's plugin."""

import os
import shlex
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.neighbors import BallTree
from vega_datasets import local_data

from tests import oracle
from tests.contract.helpers import assert_same
from vicinal import core
from vicinal.cli import main
from vicinal.client import Client, InvalidInput
from vicinal.core.metrics.haversine import EARTH_RADIUS_KM
from vicinal.core.model import LocalModel
from vicinal.core.search.index import Paths
from vicinal.core.searching import query_blocks
from vicinal.core.tables import model_table
from vicinal.server import embedded
from vicinal.values.job import Job
from vicinal.values.metric import METRIC_NAMES, MetricChoice
from vicinal.values.requests import FitRequest, PairwiseRequest, QueryRequest
from vicinal.values.table import Table

HAVERSINE = "--metric-plugin haversine=vicinal.core:haversine"


def blocks(queries, rows):
    return cdist(queries, rows, "cityblock")


def jumbled(queries, rows):
    """It obeys no axiom, so any pruning would lose rows."""
    return (7 * queries[:, :1] + 13 * rows[:, 0] * rows[:, 1]) % 31


def vandal(queries, rows):
    table = blocks(queries, rows)
    queries[:] = rows[:] = 0
    return table


BROKEN = {
    "transposed": (lambda queries, rows: blocks(rows, queries), r"shape \(3, 2\) for 2 queries and 3 rows"),
    "silent": (lambda queries, rows: None, r"shape \(\)"),
    "nan": (lambda queries, rows: blocks(queries, rows) * np.nan, "NaN"),
    "negative": (lambda queries, rows: -1 - blocks(queries, rows), "negative"),
    "complex": (lambda queries, rows: blocks(queries, rows) * 1j, "real numbers"),
    "raising": (lambda queries, rows: 1 / 0, "ZeroDivisionError: division by zero"),
    "exiting": (lambda queries, rows: sys.exit(3), "SystemExit"),
}
for name, (function, _) in BROKEN.items():
    function.__name__ = name
PLUGINS = {f.__name__: f for f in (blocks, jumbled, vandal, core.haversine, *(f for f, _ in BROKEN.values()))}


@pytest.fixture(scope="module")
def airports():
    return local_data.airports()


def whole_numbers(count, columns, seed=0):
    return np.random.default_rng(seed).integers(0, 6, (count, columns)).astype(np.int8)


@pytest.mark.parametrize("columns", [2, 40])
@pytest.mark.parametrize("k", [1, 7, 200])
def test_every_row_is_measured_and_ties_go_by_stored_order(own, columns, k):
    rows, queries = whole_numbers(3000, columns), whole_numbers(300, columns, seed=1)
    table = jumbled(queries.astype(float), rows.astype(float))
    model = own.fit(rows, metric=own.metric("jumbled"))
    assert_same(model.query(queries, k), oracle.nearest(table, k))
    assert_array_equal(model.pairwise(queries), table)
    assert_array_equal(own.pairwise(queries, rows, metric=own.metric("jumbled")), table)
    assert model.info().metric == "jumbled"


@pytest.mark.parametrize("standardize", [False, True])
def test_a_copy_of_manhattan_answers_as_manhattan_does(own, standardize):
    rows, queries = whole_numbers(500, 3), whole_numbers(40, 3, seed=1)
    model = own.fit(rows, labels=np.arange(500) % 3, standardize=standardize)
    mine, built_in = {"metric": own.metric("blocks")}, {"metric": "manhattan"}
    assert_same(model.query_stored(k=9, **mine), model.query_stored(k=9, **built_in))
    near, expected = model.query_radius(queries, 2, **mine), model.query_radius(queries, 2, **built_in)
    assert_same(list(map(np.concatenate, near)), list(map(np.concatenate, expected)))
    assert_array_equal(
        model.predict(queries, weights="distance", **mine).probabilities,
        model.predict(queries, weights="distance", **built_in).probabilities,
    )


def test_segments_change_nothing():
    rows = whole_numbers(700, 5).astype(float)
    request = FitRequest(Table(rows), MetricChoice(jumbled))
    model = LocalModel.fit(request, Job(), paths=Paths(rows_per_segment=300))
    [hits] = query_blocks(model, QueryRequest(Table(rows[:20]), k=400), Job())
    assert_same(hits.by_query(400), oracle.nearest(jumbled(rows[:20], rows), 400))
    assert_array_equal(model_table(model, PairwiseRequest(), Job()).whole(), jumbled(rows, rows))


def test_the_function_cannot_alter_rows_or_queries(own):
    rows = np.random.default_rng(0).normal(size=(2000, 30))
    queries, model = rows[:200].copy(), own.fit(rows, metric=own.metric("vandal"))
    for _ in range(2):
        assert_same(model.query(queries, 3), oracle.nearest(blocks(rows[:200], rows), 3))
        assert_array_equal(model.pairwise(queries), blocks(rows[:200], rows))


def test_blocks_are_small_enough_to_broadcast():
    shapes = []

    def recorded(queries, rows):
        shapes.append((len(queries), *rows.shape))
        return blocks(queries, rows)

    rows = np.random.default_rng(0).normal(size=(2000, 300))
    core.fit(rows, metric=recorded).query(rows[:100])
    core.pairwise(rows[:100], rows, metric=recorded)
    assert sum(queries * rows for queries, rows, _ in shapes) == 2 * 100 * 2000
    assert 8 * np.prod(shapes, axis=1).max() <= 2**24


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_metric_is_named(own, name):
    rows, metric, said = [[0, 0], [1, 0], [0, 2]], own.metric(name), f"'{name}' .*{BROKEN[name][1]}"
    model = own.fit(rows, metric=metric)
    for call in (lambda: model.pairwise(rows[:2]), lambda: own.pairwise(rows[:2], rows, metric=metric)):
        with pytest.raises(InvalidInput, match=said):
            call()
    with pytest.raises(InvalidInput, match=f"the metric '{name}'"):
        model.query(rows[0], k=1)
    assert model.query(rows[1], k=1, metric="euclidean").ids == [[1]]


def test_rounding_below_zero_counts_as_zero():
    assert_array_equal(core.pairwise([[1], [2]], metric=lambda a, b: blocks(a, b) - 2e-16).diagonal(), 0)


def test_a_function_with_a_built_in_name_is_not_taken_for_it():
    def hamming(queries, rows):
        return blocks(queries, rows)

    model = core.fit([[0], [10]], metric=hamming, standardize=True)
    assert (model.info().metric, model.pairwise()[0, 1]) == ("own hamming", 2)


def test_an_unhashable_callable_works():
    @dataclass
    class Weighted:
        weights: np.ndarray

        def __call__(self, queries, rows):
            return blocks(queries * self.weights, rows * self.weights)

    model = core.fit([[1, 0], [0, 1]])
    assert model.query([0, 0], 1, metric=Weighted(np.array([1, 2]))).ids == [[0]]
    assert model.query([0, 0], 1, metric=Weighted(np.array([2, 1]))).ids == [[1]]


def test_haversine_agrees_with_a_ball_tree_on_airports(own, airports):
    places = airports[["latitude", "longitude"]]
    model = own.fit(places, labels=airports.iata, metric=own.metric("haversine"))
    angles, _ = BallTree(np.radians(places), metric="haversine").query(np.radians(places[::10]), k=5)
    assert_allclose(model.query(places[::10]).distances, angles * EARTH_RADIUS_KM, rtol=1e-9)
    assert model.query([40.758, -73.986], 6, include=["labels"]).labels[0, -1] == "TEB"
    by_code = places.set_index(airports.iata)
    assert model.pairwise(by_code.loc[["JFK"]])[0, airports.iata == "LAX"] == pytest.approx(3974, abs=2)
    with pytest.raises(InvalidInput, match="latitude"):
        model.query([-73.986 - 90, 40.758])


def test_haversine_crosses_the_date_line():
    table = core.haversine(np.array([[0, 179.5]]), np.array([[0, -179.5], [0, -0.5]]))
    assert_allclose(table / EARTH_RADIUS_KM, [[np.pi / 180, np.pi]])


def test_plugins_belong_to_one_server(client, shared_client):
    assert client.info().metrics == (*METRIC_NAMES, *PLUGINS)
    assert shared_client.info().metrics == METRIC_NAMES
    assert client.pairwise([[0], [2]], metric=" Blocks ")[0, 1] == 2
    with pytest.raises(InvalidInput, match="did you mean 'haversine'"):
        client.pairwise([[0]], metric="haversin")
    for elsewhere in (shared_client, core):
        with pytest.raises(InvalidInput, match="unknown metric 'blocks'"):
            elsewhere.pairwise([[0]], metric="blocks")


def test_a_request_carries_no_code(client):
    with pytest.raises(InvalidInput, match="--metric-plugin"):
        client.fit("code", [[0]], metric=blocks)
    with pytest.raises(InvalidInput, match="unknown metric"):
        client.pairwise([[0, 0]], metric="vicinal.core:haversine")


@pytest.mark.parametrize(
    ("metrics", "said"),
    [
        ({"Cosine": blocks}, "already"),
        ({"a": blocks, "A": blocks}, "already"),
        ({"a b": blocks}, "cannot be named"),
        ({"a": 3}, "must be a function"),
    ],
)
def test_a_bad_plugin_stops_the_server_from_starting(metrics, said):
    with pytest.raises(InvalidInput, match=said), embedded(metrics=metrics):
        pass


def test_an_installed_entry_point_is_offered(tmp_path, monkeypatch):
    (folder := tmp_path / "globe-1.dist-info").mkdir()
    (folder / "METADATA").write_text("Name: globe\nVersion: 1\n")
    (folder / "entry_points.txt").write_text("[vicinal.metrics]\nglobe = vicinal.core:haversine\n")
    monkeypatch.syspath_prepend(tmp_path)
    with embedded() as client:
        assert client.pairwise([[0, 0], [1, 0]], metric="globe")[0, 1] == pytest.approx(111.195, abs=1e-3)


def test_serve_loads_a_plugin_from_the_working_directory(tmp_path):
    (tmp_path / "mine.py").write_text("def gap(queries, rows):\n    return abs(queries - rows.T)\n")
    command = "-P -m vicinal.cli serve --listen 127.0.0.1:0 --admin-listen off"
    environment = os.environ | {"VICINAL_METRIC_PLUGIN": "gap=mine:gap again=mine:gap"}
    with subprocess.Popen(
        [sys.executable, *command.split()], cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            with Client(server.stdout.readline().split()[-1]) as client:
                assert client.info().metrics[-2:] == ("gap", "again")
                assert client.pairwise([[1], [4]], metric="gap")[0, 1] == 3
        finally:
            server.kill()


def run(command):
    return CliRunner().invoke(main, shlex.split(command))


def test_the_command_line_takes_a_plugin_for_a_file(airports, tmp_path):
    airports.to_csv(file := tmp_path / "airports.csv", index=False)
    flags = f"--id iata --columns latitude,longitude --metric haversine {HAVERSINE}"
    result = run(f"query {file} --row 41.98,-87.90 -k 1 {flags}")
    assert result.stdout.splitlines()[1].startswith("0,1,ORD,0.37")
    groups = run(f"cluster {file} --method dbscan --radius 30 --min-samples 3 {flags}").stdout.splitlines()
    group_of = {line.split(",")[0]: line.split(",")[-2] for line in groups}
    assert group_of["JFK"] == group_of["LGA"] != group_of["ORD"]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("pairwise FILE --metric-plugin haversine", "NAME=MODULE:OBJECT"),
        ("pairwise FILE --metric-plugin a=no_such_module:f", "No module named"),
        ("pairwise FILE --metric-plugin a=math:pi", "must be a function"),
        (f"pairwise own {HAVERSINE} --server ADDRESS", "vicinal serve"),
        (f"fit own FILE {HAVERSINE} --server ADDRESS", "vicinal serve"),
    ],
)
def test_the_command_line_refuses_a_bad_plugin(client, tmp_path, command, said):
    (file := tmp_path / "rows.csv").write_text("a,b\n1,2\n")
    result = run(command.replace("FILE", str(file)).replace("ADDRESS", client.address))
    assert result.exit_code == 2
    assert said in result.stderr
