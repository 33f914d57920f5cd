import numpy as np
import pytest

from vicinal import core, plots
from vicinal.client import InvalidInput
from vicinal.plots.figures import rendered


def marks(figure):
    return {line.get_label(): line.get_xydata() for line in figure.axes[0].lines}


def test_score_curves_mark_the_best_the_elbow_and_the_square_root(crowd):
    tuning = core.fit(crowd.rows, targets=crowd.rows[:, 0]).tune(metrics=["euclidean", "cosine"])
    lines = marks(plots.score_curves(tuning))
    assert lines["cosine, raw"].T.tolist() == [tuning.ks.tolist(), tuning.scores[1].tolist()]
    assert lines[f"best: k = {tuning.best_k}"].tolist() == [[tuning.best_k, tuning.scores.min()]]
    assert lines[f"elbow: k = {tuning.elbow_k}"][0, 0] == tuning.elbow_k
    assert lines["√n: k = 3"][0, 0] == 3


def test_bars_are_the_largest_shares_and_each_contrast():
    model = core.fit(np.random.default_rng(0).random((50, 30)) * np.arange(30))
    found = [model.diagnose(metric=metric) for metric in ("euclidean", "hamming")]
    shares, contrasts = plots.shares_and_contrast(*found).axes
    largest = np.sort(found[0].column_shares)[::-1][:12]
    assert [bar.get_width() for bar in shares.patches] == pytest.approx(100 * largest)
    assert [bar.get_width() for bar in contrasts.patches] == pytest.approx([found[0].contrast, 0], abs=0.005)


def test_a_map_shows_each_metrics_voters_and_verdict(api, crowd):
    model = api.fit(crowd.frame, labels=crowd.groups, ids=np.arange(11)[::-1] * 10)
    figure = plots.decision_maps(model, [150, 45], 3, metrics=["manhattan", "cosine"])
    assert [axes.get_title() for axes in figure.axes] == ["manhattan: child", "cosine: adult"]
    for axes, voters in zip(figure.axes, ([0, 1, 2], [0, 1, 3]), strict=True):
        assert axes.collections[1].get_offsets().tolist() == crowd.rows[voters].tolist()
    colors, dots = figure.axes[0].images[0].get_array(), figure.axes[0].collections[1].get_facecolors()
    assert [colors[0, 0].tolist(), colors[-1, -1].tolist()] == dots[:2].tolist()  # A child, and an adult.


def test_a_map_needs_two_columns_and_one_query(crowd):
    with pytest.raises(InvalidInput, match="two columns"):
        plots.decision_maps(core.fit([[1, 2, 3]]))
    with pytest.raises(InvalidInput, match="one query, not 11"):
        plots.decision_maps(core.fit(crowd.rows), crowd.rows)


def test_unit_balls_have_their_areas(api):
    figure = plots.unit_balls(api.pairwise, ["manhattan", "euclidean", "chebyshev", "minkowski"], p=0.5)
    areas = [axes.images[0].get_array().count() / 40**2 for axes in figure.axes]
    assert areas == pytest.approx([2, np.pi, 4, 2 / 3], abs=0.11)


def test_a_small_ball_is_drawn_from_closer():
    [image] = plots.unit_balls(core.pairwise, [core.haversine]).axes[0].images
    left, right, _, _ = image.get_extent()
    kilometers_across = (right - left) * 111.2
    assert image.get_array().count() * (kilometers_across / 200) ** 2 == pytest.approx(np.pi, rel=0.02)


def test_labels_are_drawn_as_typed(crowd):
    labels = [{"child": "$a_$", "adult": "_<b>"}[group] for group in crowd.groups]
    figure = plots.decision_maps(core.fit(crowd.rows, labels=labels), metrics=["euclidean"])
    picture = rendered(figure, "svg").decode()
    assert ">$a_$<" in picture
    assert ">_&lt;b&gt;<" in picture
