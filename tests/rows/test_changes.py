"""Ids, tags, writes and filters as a caller meets them, through `core` and through a server."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal

from vicinal.client import AsyncClient, InvalidInput, NotFound
from vicinal.values import keys


@pytest.fixture
def shop(api):
    tags = {"color": ["red", "blue", "red", "green"], "year": [2019, 2020, 2021, 2022]}
    return api.fit([[1], [2], [3], [4]], ids=["a", "b", "c", "d"], labels=["x", "y", "y", "z"], tags=tags)


def matching(model, where):
    return model.get(where=where).ids.tolist()


def test_a_replaced_row_is_stored_last_and_keeps_what_was_left_out(shop):
    assert shop.upsert([[2]], "a", tags={"year": [1999]}).tolist() == ["a"]
    found = shop.query([2], 2, include=["labels", "tags"])
    assert (found.ids.tolist(), found.labels.tolist(), found.version) == ([["b", "a"]], [["y", "x"]], 2)
    assert_equal(found.tags, {"color": [["blue", "red"]], "year": [[2020, 1999]]})
    assert shop.get(["a", "d", "a"]).rows.tolist() == [[2], [4], [2]]


def test_automatic_ids_are_never_used_twice(api):
    model = api.fit([[0], [1]], ids=np.array([5, 126], np.int8))
    assert model.delete([126, 126, 900]) == 1
    assert model.upsert([[2], [3]]).tolist() == [127, 128]
    model.upsert([[4]], [1000])
    assert model.delete({1000}) == 1
    assert model.upsert([[5]]).tolist() == [1001]
    assert model.get().ids.tolist() == [5, 127, 128, 1001]


@pytest.mark.parametrize(
    "ids", [np.array([3, 1], np.int16), np.array([2**64 - 1, 1], np.uint64), ["", "é\0"]]
)
def test_ids_come_back_in_the_type_that_was_sent(api, ids):
    model = api.fit([[0], [1]], ids=ids)
    model.upsert([[7]], np.array(ids, object)[:1].tolist())
    found = model.query([0], 2).ids[0]
    assert found.tolist() == list(ids)[::-1]
    assert found.dtype == getattr(ids, "dtype", object)
    if found.dtype != object:
        assert model.delete([-1, 2**16 + 1]) == 0  # Neither may wrap around to an id that is there.


def test_texts_that_share_a_hash_stay_apart(api, monkeypatch):
    monkeypatch.setattr(keys, "hash", len, raising=False)
    model = api.fit([[0], [1], [2], [3]], ids=["bb", "a", "aa", "cc"])
    assert model.delete(["aa", "dd", "b"]) == 1
    assert model.get(["cc", "a", "bb"]).rows.tolist() == [[3], [1], [0]]


def test_rows_keep_their_type_until_one_needs_a_wider(api):
    model = api.fit(np.array([[1, 2]], np.uint8), tags={"price": [1]})
    model.upsert([[3.0, 4.0]], tags={"price": [2]})
    assert model.get().rows.dtype == np.uint8
    model.upsert([[-0.1, 300]], tags={"price": [2.5]})
    assert model.get().rows.tolist() == [[1, 2], [3, 4], [-0.1, 300]]
    assert matching(model, {"price": [2, 2.5]}) == [1, 2]


def test_upserted_features_are_matched_by_name_and_copied(api):
    model = api.fit(pd.DataFrame({"x": [1.0], "y": [2.0]}), tags=pd.DataFrame({"on": [True]}))
    model.upsert(pd.DataFrame({"y": [4.0], "x": [3.0]}), tags={"on": [False]})
    ids = model.upsert(rows := np.array([[5.0, 6.0]]), [7], tags={"on": [True]})
    rows[:], ids[:], model.get().rows[:], model.get().ids[:] = 0, 0, 0, 0
    assert_equal((model.get().ids, model.get().rows), ([0, 1, 7], [[1, 2], [3, 4], [5, 6]]))


def test_a_model_may_be_emptied_and_filled_again(shop):
    assert shop.delete(shop.get().ids) == 4
    assert (shop.info().rows, shop.get().rows.shape, shop.pairwise([[1]]).shape) == (0, (0, 1), (1, 0))
    assert [len(ids) for ids in shop.query_radius([1], 9).ids] == [0]
    for call in (lambda: shop.query([1], 1), lambda: shop.predict([1], 1), shop.tune, shop.diagnose):
        with pytest.raises(InvalidInput, match=r"0 rows|no rows"):
            call()
    with pytest.raises(InvalidInput, match="no rows"):
        shop.cluster("dbscan", radius=1)
    shop.upsert([[9]], ["a"], labels=["new"], tags={"color": ["red"], "year": [1]})
    assert shop.predict([1], 1).classes.tolist() == ["new"]


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ({}, "abcd"),
        ({"color": "red"}, "ac"),
        ({"color": {"red", "green", "mauve"}, "year": {"gte": 2020}}, "cd"),
        ({"color": {"not": "red"}}, "bd"),
        ({"color": {"gt": "blue", "lt": "red"}}, "d"),
        ({"color": []}, ""),
        ({"year": {"not": []}}, "abcd"),
        ({"year": {"gt": 2019.5, "lte": 2021, "not": [2020]}}, "c"),
        ({"year": [2020.0, 2021.5, 1e300]}, "b"),
        ({"year": np.arange(2019, 2021)}, "ab"),
        ({"id": ["d", "a", "nobody"]}, "ad"),
        ({"id": {"gte": "b", "not": "c"}}, "bd"),
    ],
)
def test_where_narrows_every_search(shop, where, ids):
    assert matching(shop, where) == list(ids)
    assert shop.query([[0], [0]], 9, where=where or {"id": {"not": []}}).ids.tolist() == [list(ids)] * 2
    assert shop.query_radius([0], 9, where=where).ids[0].tolist() == list(ids)
    others = shop.query_stored(["a", "b"], 3, where=where).ids
    assert [sorted(each) for each in others] == [sorted(set(ids) - {own}) for own in "ab"]


def test_where_compares_exactly(api):
    tags = {"big": [2**53, 2**53 + 1], "single": np.array([0.1, 0.2], np.float32)}
    model = api.fit([[0], [1]], tags=tags)
    assert matching(model, {"big": 2.0**53}) == matching(model, {"big": {"lte": 2.0**53}}) == [0]
    model.upsert([[2]], tags={"big": [0], "single": [0.1]})
    assert matching(model, {"single": 0.1}) == [0, 2]
    with pytest.raises(InvalidInput, match=r"cannot hold 0\.5"):
        model.upsert([[2]], [0], tags={"big": [0.5]})


@pytest.mark.parametrize("distinct", [8, 9, 255, 256, 700])
def test_where_with_many_values(api, distinct):
    values = np.random.default_rng(0).permutation(1400) % distinct
    model = api.fit(np.zeros((1400, 1)), tags={"n": values})
    for wanted in (
        np.arange(0, 700, 3),
        np.arange(200, 700),
        np.arange(700),
        np.array([0, 254, 255]),
        np.arange(0, 8, 2),
        np.arange(0, 9, 2),
    ):
        assert matching(model, {"n": wanted}) == np.flatnonzero(np.isin(values, wanted)).tolist()


def test_only_the_matching_rows_vote(shop):
    voted = shop.predict([0], 3, where={"color": "green"})
    assert (voted.values.tolist(), voted.probabilities.tolist()) == (["z"], [[0, 0, 1]])


FULL = {"labels": ["x"], "tags": {"color": ["red"], "year": [1]}}
REFUSALS = {
    "needs its label": lambda model: model.upsert([[1], [2]], ["a", "new"]),
    "needs its 'year' tag": lambda model: model.upsert([[1]], "new", labels=["x"], tags={"color": ["red"]}),
    "rows 0 and 2 both have the id 'a'": lambda model: model.upsert([[1], [2], [3]], ["a", "b", "a"]),
    "2 ids for 1 rows": lambda model: model.upsert([[1]], ["a", "b"]),
    "a set has no order": lambda model: model.upsert([[1], [2]], {"a", "b"}),
    "cannot make new ones": lambda model: model.upsert([[1]], **FULL),
    "ids are text, but 1 is not": lambda model: model.delete([1]),
    "id of row 1 is 1": lambda model: model.delete(["a", 1]),
    "id of row 0 is None": lambda model: model.delete(None),
    "all integers or all text": lambda model: model.delete([1.5]),
    "labels are text": lambda model: model.upsert([[1]], "a", labels=[1]),
    "has no targets": lambda model: model.upsert([[1]], "a", targets=[1]),
    "no tag 'size'": lambda model: model.upsert([[1]], "a", tags={"size": [1]}),
    "'year' tag of row 0 is None": lambda model: model.upsert([[1]], "a", tags={"year": [None]}),
    "named 'id'": lambda model: model.upsert([[1]], "a", tags={"id": [1]}),
    "NaN": lambda model: model.upsert([[1], [np.nan]], ["a", "b"]),
    "2 columns": lambda model: model.upsert([[1, 2]], "a"),
    "no rows": lambda model: model.upsert([]),
    "no tag 'colour'": lambda model: model.query([1], 1, where={"colour": "red"}),
    "'year' tags are numbers": lambda model: model.query([1], 1, where={"year": "2020"}),
    "not 'above'": lambda model: model.query([1], 1, where={"year": {"above": 1}}),
    "with one value": lambda model: model.query([1], 1, where={"year": {"gt": [1, 2]}}),
    "cannot compare 'year' with None": lambda model: model.query([1], 1, where={"year": None}),
    "must map tags": lambda model: model.query([1], 1, where="year > 1"),
    "none to vote": lambda model: model.predict([1], 1, where={"year": 1}),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_refused_call_names_the_cause_and_changes_nothing(shop, message):
    before = shop.get()
    with pytest.raises(InvalidInput, match=message):
        REFUSALS[message](shop)
    assert_equal(vars(shop.get()), vars(before))


def test_a_row_that_would_overflow_once_standardized_is_refused(api):
    model = api.fit([[1e-200], [2e-200]], standardize=True)
    with pytest.raises(InvalidInput, match="of the rows is too large"):
        model.upsert([[1e200]])


def test_a_deleted_row_is_not_found(shop):
    shop.delete("b")
    for call in (shop.get, lambda ids: shop.query_stored(ids, 1)):
        with pytest.raises(NotFound, match="'b'"):
            call(["a", "b"])


@pytest.mark.parametrize("columns", [2, 16])
def test_clustering_tuning_and_diagnosis_see_the_live_rows_by_id(api, columns):
    random = np.random.default_rng(columns)
    rows, labels = random.normal(size=(200, columns)), random.integers(0, 3, 200)
    rows[50], labels[:5] = 0, 9
    model = api.fit(rows[:150], labels=labels[:150], ids=[f"r{row}" for row in range(150)], metric="cosine")
    model.upsert(rows[150:], [f"r{row}" for row in range(150, 200)], labels=labels[150:])
    model.delete([f"r{row}" for row in (*range(5), 70, 160)])
    stored = model.get()
    fresh = api.fit(stored.rows, labels=stored.labels, metric="cosine")
    named = api.fit(stored.rows, labels=stored.labels, metric="cosine", ids=stored.ids)

    ours, theirs = (each.cluster("kmedoids", n_clusters=3) for each in (model, fresh))
    assert_equal(
        (ours.labels, ours.centers, ours.medoids), (theirs.labels, theirs.centers, stored.ids[theirs.medoids])
    )
    ours, theirs = model.tune([1, 5]), fresh.tune([1, 5])
    assert_equal((ours.scores, ours.suspects), (theirs.scores, stored.ids[theirs.suspects]))
    ours, theirs = model.diagnose(), named.diagnose()
    assert_equal(vars(ours) | {"version": 1}, vars(theirs))
    assert ours.axioms["identity"].ids[0] == "r50"
    assert any("r50" in warning for warning in ours.warnings)


def test_large_writes_and_reads_travel_in_streams(remote):
    count = 250_000
    rows, ids = np.arange(8.0 * count).reshape(-1, 8), [f"row number {row}" for row in range(count)]
    tags = {"n": np.arange(count), "text": np.array(["even", "odd"] * (count // 2), object)}
    model = remote.fit(rows[:1], ids=ids[:1], targets=rows[:1], tags={name: tags[name][:1] for name in tags})
    model.upsert(rows, ids, targets=rows, tags=tags)
    stored = model.get()
    assert stored.ids.tolist() == ids
    assert_equal((stored.rows, stored.targets, stored.tags), (rows, rows, tags))
    assert_array_equal(model.query(np.zeros(8), count, include="tags").tags["text"][0], tags["text"])
    assert model.delete(ids[1:]) == count - 1


def test_each_read_comes_from_one_version_during_writes_and_compaction(api):
    """Each write moves some rows, row 1 among them, out to its version's number."""
    ids, is_done = np.arange(600), threading.Event()
    model = api.fit(np.ones((600, 12)), tags={"half": ids % 2})

    def read():
        versions = []
        while not is_done.is_set():
            found, stored = model.query(np.zeros(12), 300, metric="chebyshev", where={"half": 1}), model.get()
            assert sorted(found.ids[0]) == ids[1::2].tolist()
            assert found.distances.max() == found.version
            assert (len(stored.ids), stored.rows.max()) == (600, stored.version)
            versions.append(found.version)
        return versions

    random = np.random.default_rng(0)
    with ThreadPoolExecutor(3) as pool:
        readers = [pool.submit(read) for _ in range(3)]
        try:
            for version in range(2, 60):
                moved = np.union1d(random.choice(ids, random.choice([5, 200, 2000])), [1])
                model.upsert(np.full((len(moved), 12), version), moved)
        finally:
            is_done.set()
    seen = [reader.result() for reader in readers]
    assert all(versions == sorted(versions) for versions in seen)
    assert len(set().union(*seen)) > 1


def test_the_async_client_changes_rows(shared_client, remote):
    async def work():
        async with AsyncClient(shared_client.address) as client:
            model = await client.fit("async", [[0]], tags={"n": [0]})
            ids = await asyncio.gather(*(model.upsert([[n]], tags={"n": [n]}) for n in range(1, 9)))
            assert sorted(np.concatenate(ids)) == list(range(1, 9))
            assert await model.delete([0]) == 1
            return await model.get(where={"n": {"lt": 3}})

    assert sorted(asyncio.run(work()).rows.ravel()) == [1, 2]


def test_one_row_may_come_flat_with_lone_values(api):
    model = api.fit([[0, 0]], ids=["old"], labels=["a"], tags={"color": ["blue"], "year": [1]})
    model.upsert([3, 4], "new", labels="b", tags={"color": "red", "year": 2})
    held = model.get("new")
    assert (held.rows.tolist(), held.labels.tolist()) == ([[3, 4]], ["b"])
    assert {name: values.tolist() for name, values in held.tags.items()} == {"color": ["red"], "year": [2]}
