"""The short scripts that a user would run in place of each command: `python cli_peers.py NAME ARGUMENTS`.

Each is a process of its own, so it imports only what it uses.
"""

import sys
from typing import Any

import polars as pl


def _read(file: str) -> pl.DataFrame:
    return pl.read_csv(file) if file.endswith(".csv") else pl.read_parquet(file)


def _features(frame: pl.DataFrame) -> Any:
    return frame.drop("name", "kind", strict=False).to_numpy()


def query(file: str, queries_file: str) -> None:
    from sklearn.neighbors import NearestNeighbors

    rows, queries = _read(file), _read(queries_file)
    distances, places = NearestNeighbors().fit(_features(rows)).kneighbors(_features(queries))
    asked = queries["name"].to_numpy().repeat(5)
    rows.select("name", "kind")[places.ravel()].with_columns(
        query=asked, distance=distances.ravel()
    ).write_csv(sys.stdout.buffer)


def query_all(file: str) -> None:
    import numpy as np
    from sklearn.neighbors import NearestNeighbors

    distances, ids = NearestNeighbors(n_neighbors=20).fit(np.load(file)).kneighbors()
    asked, ranks = np.divmod(np.arange(ids.size), 20)
    found = {"query": asked, "rank": ranks + 1, "id": ids.ravel(), "distance": distances.ravel()}
    pl.DataFrame(found).write_json(sys.stdout.buffer)


def predict(file: str, queries_file: str) -> None:
    from sklearn.neighbors import KNeighborsClassifier

    rows, queries = _read(file), _read(queries_file)
    model = KNeighborsClassifier(weights="distance").fit(_features(rows), rows["kind"])
    queries.with_columns(prediction=model.predict(_features(queries))).write_csv(sys.stdout.buffer)


def pairwise(file: str, queries_file: str) -> None:
    import numpy as np
    from scipy.spatial.distance import cdist

    pl.DataFrame(cdist(np.load(queries_file), np.load(file))).with_row_index().write_csv(sys.stdout.buffer)


def cluster(file: str, centers_file: str) -> None:
    from sklearn.cluster import KMeans

    rows, centers = _read(file), _features(_read(centers_file))
    labels = KMeans(len(centers), init=centers, tol=0).fit_predict(_features(rows))
    rows.with_columns(cluster=labels).write_csv(sys.stdout.buffer)


def tune(file: str) -> None:
    """One search a fold serves every k, which is many times quicker than `GridSearchCV`."""
    import numpy as np
    from sklearn.model_selection import StratifiedKFold
    from sklearn.neighbors import NearestNeighbors
    from sklearn.preprocessing import StandardScaler

    frame = _read(file)
    rows, (classes, labels) = _features(frame), np.unique(frame["kind"], return_inverse=True)
    scores = []
    for train, test in StratifiedKFold(shuffle=True, random_state=0).split(rows, labels):
        for scaling, scaled in (
            ("raw", rows),
            ("standardized", StandardScaler().fit(rows[train]).transform(rows)),
        ):
            for metric in ("euclidean", "manhattan", "cosine"):
                _, near = NearestNeighbors(metric=metric).fit(scaled[train]).kneighbors(scaled[test], 30)
                winners = np.eye(len(classes))[labels[train][near]].cumsum(axis=1).argmax(axis=2)
                right = (winners == labels[test, np.newaxis]).mean(axis=0)
                scores += [(scaling, metric, k, score) for k, score in enumerate(right, 1)]
    table = pl.DataFrame(scores, ["scaling", "metric", "k", "accuracy"], orient="row")
    table.group_by("scaling", "metric", "k").mean().write_csv(sys.stdout.buffer)


def diagnose(file: str) -> None:
    """The shares, and from 256 rows the contrast and a radius. It checks no axioms."""
    import numpy as np
    from sklearn.metrics import pairwise_distances

    rows = _features(_read(file))
    table = pairwise_distances(rows[:256], rows)
    nearest = np.sort(np.partition(table, 4)[:, :5])
    contrast = np.median(table.max(axis=1) / nearest[:, 1] - 1)
    shares = rows.var(axis=0) / rows.var(axis=0).sum()
    pl.DataFrame({"value": [*shares, contrast, np.median(nearest[:, 4])]}).write_csv(sys.stdout.buffer)


def store(saved: str, *files: str) -> None:
    """With no server, a model is kept by saving it, and changed by fitting it again."""
    import joblib
    from sklearn.neighbors import KNeighborsClassifier

    rows = pl.concat(map(_read, files))
    rows = rows.unique("name", keep="last") if len(files) > 1 else rows
    joblib.dump((rows["name"], KNeighborsClassifier().fit(_features(rows), rows["kind"])), saved)


def export(name: str, address: str) -> None:
    from vicinal.client import Client

    with Client(address) as client:
        stored = client.model(name).get()
    pl.DataFrame(stored.rows).with_columns(id=stored.ids, label=stored.labels).write_csv(sys.stdout.buffer)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
