import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

from tests.clustering.shapes import TABLES, clumps, normal
from vicinal import core, plots
from vicinal.client import InvalidInput
from vicinal.values.clustering import Clustering


@pytest.mark.parametrize("standardize", [False, True])
def test_many_columns_are_drawn_on_their_principal_plane(standardize):
    rows = TABLES["wine"]()
    figure = plots.scatter(rows, core.cluster(rows, "kmeans", n_clusters=3), standardize=standardize)
    expected = PCA(2).fit_transform(rows / rows.std(axis=0) if standardize else rows)
    assert_allclose(np.sort(pdist(figure.axes[0].collections[1].get_offsets())), np.sort(pdist(expected)))


def test_noise_is_drawn_apart():
    figure = plots.scatter([[0, 0], [0, 1], [9, 9]], Clustering(np.array([0, 0, -1])))
    assert figure.axes[0].collections[0].get_offsets().tolist() == [[9, 9]]
    assert [text.get_text() for text in figure.legends[0].texts] == ["0 (2)", "noise (1)"]


def test_a_dendrograms_leaves_are_in_scipys_order_and_a_large_one_is_cut_short():
    found = core.cluster(clumps(30, 3, 5), "average", n_clusters=5)
    leaves = [int(text.get_text()) for text in plots.dendrogram(found).axes[0].get_yticklabels()]
    assert leaves == hierarchy.leaves_list(found.merges).tolist()
    found = core.cluster(np.arange(3000.0).reshape(-1, 1) ** 2, "single", n_clusters=2)
    texts = [text.get_text() for text in plots.dendrogram(found).axes[0].get_yticklabels()]
    assert (len(texts), texts[-1]) == (50, "(2,951 rows)")


def test_long_names_of_classes_stay_inside_the_picture():
    found = Clustering(np.array([0, 1, 3]), centers=np.array([[0.0], [1], [4], [10]]))
    figure = plots.unit_map(found, (2, 2), [f"{letter} penguin (Pygoscelis antarctica)" for letter in "ABC"])
    figure.draw_without_rendering()
    [legend] = figure.legends
    assert 0 <= legend.get_window_extent().x0 < legend.get_window_extent().x1 <= figure.bbox.width


def test_a_map_shows_the_distances_between_units():
    found = Clustering(np.array([0, 0, 3]), centers=np.array([[0.0], [1], [4], [10]]))
    assert plots.unit_map(found, (2, 2)).axes[0].images[0].get_array().tolist() == [[2.5, 5], [5, 7.5]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("rows", [np.ones((1, 1)), np.zeros((1, 3)), np.ones((4, 3)), normal(9, 3) * 1e200])
def test_odd_tables_can_be_drawn(rows, standardize, tmp_path):
    tree, mapped = (
        core.cluster(rows, "ward", n_clusters=1),
        core.cluster(rows, "som", grid=(1, 1), standardize=True),
    )
    for figure in (
        plots.scatter(rows, tree, standardize=standardize),
        plots.dendrogram(tree),
        plots.unit_map(mapped, (1, 1), standardize=standardize),
    ):
        plots.save(figure, tmp_path / "odd.svg")
        assert b"nan" not in (tmp_path / "odd.svg").read_bytes().partition(b"base64")[0]


def test_a_result_that_does_not_match_is_refused():
    found = core.cluster(normal(5, 2), "kmeans", n_clusters=2)
    for draw, message in (
        (lambda: plots.scatter(normal(4, 2), found), "5 labels for 4 rows"),
        (lambda: plots.dendrogram(found), "needs merges"),
        (lambda: plots.unit_map(found, (2, 2)), "not the result of a map"),
    ):
        with pytest.raises(InvalidInput, match=message):
            draw()


def test_matplotlib_loads_only_to_draw_and_pyplot_never():
    script = """
import sys, numpy
from vicinal import plots
from vicinal.values.clustering import Clustering
assert "matplotlib" not in sys.modules
plots.scatter([[1, 2]], Clustering(numpy.array([0])))
assert "matplotlib" in sys.modules and "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
