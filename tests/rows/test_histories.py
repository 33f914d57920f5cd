"""After any sequence of writes, every answer is that of a fresh fit of the rows that survive."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from numpy.testing import assert_array_equal, assert_equal

from vicinal import core
from vicinal.core.api import LocalBackend
from vicinal.core.model import LocalModel
from vicinal.core.rows.scaling import as_measured
from vicinal.core.search import index
from vicinal.core.search.index import Paths
from vicinal.values.changes import DeleteRequest, UpsertRequest
from vicinal.values.job import Job
from vicinal.values.metric import MetricChoice
from vicinal.values.model import Model
from vicinal.values.pca import Pca
from vicinal.values.requests import FitRequest
from vicinal.values.table import Table

FILTERS = [
    (None, lambda row: True),
    ({"color": "red"}, lambda row: row["color"] == "red"),
    ({"color": {"not": ["red"]}, "size": {"gte": 3}}, lambda row: row["color"] != "red" and row["size"] >= 3),
    ({"size": [0, 7, 40]}, lambda row: row["size"] in (0, 7, 40)),
    ({"size": {"gt": 1.5, "lt": 4}}, lambda row: 1.5 < row["size"] < 4),
]


class History(RuleBasedStateMachine):
    """`ledger` holds each live row by id, in stored order. Compactions land late, as in a server."""

    @initialize(
        seed=st.integers(0, 2**32),
        columns=st.sampled_from([2, 14]),
        count=st.sampled_from([3, 70, 300]),
        transform=st.sampled_from([{}, {"standardize": True}, {"pca": Pca(2)}]),
        outcome=st.sampled_from(["labels", "targets"]),
        has_text_ids=st.booleans(),
    )
    def fit(self, seed, columns, count, transform, outcome, has_text_ids):
        self.random, self.columns, self.outcome = np.random.default_rng(seed), columns, outcome
        self.id_of = "row {}".format if has_text_ids else int
        self.ledger, self.used, self.compaction = {}, set(), None
        ids = [self.id_of(number) for number in self.random.permutation(400)[:count]]
        rows, given = self.made_up(count)
        request = FitRequest(Table(rows), MetricChoice(), ids=ids, **given, **transform)
        self.model = LocalModel.fit(request, Job(), paths=Paths(rows_per_cell=30, rows_per_segment=250))
        self.header, self.log = self.model.header(), list(self.model.changes(2000))
        self.record(ids, rows, given)

    def made_up(self, count):
        """Few distinct values, so that ties and copies are everywhere, and labels that come and go."""
        rows = self.random.integers(0, 3, (count, self.columns)) / self.random.choice([1, 1, 3])
        rows[self.random.random(count) < 0.2] = 1
        outcomes = self.random.geometric(0.5, count)
        tags = {
            "color": self.random.choice(["red", "green", "blue"], count),
            "size": self.random.integers(0, 9, count),
        }
        given = {self.outcome: [f"c{each}" for each in outcomes] if self.outcome == "labels" else outcomes}
        return rows.astype(self.random.choice([np.float32, np.float64])), given | {"tags": tags}

    def record(self, ids, rows, given):
        columns = {"row": rows, **given.get("tags", {})}
        if self.outcome in given:
            columns["outcome"] = given[self.outcome]
        for place, key in enumerate(ids):
            self.ledger[key] = self.ledger.pop(key, {}) | {
                name: each[place] for name, each in columns.items()
            }
        self.used.update(ids)

    def write(self, change):
        version, self.model = self.model.version, self.model.applied(change)
        self.log.append(change)
        assert self.model.version == version + 1

    @rule(count=st.sampled_from([1, 2, 9, 40, 150]), has_ids=st.booleans())
    def upsert(self, count, has_ids):
        rows, given = self.made_up(count)
        ids = [self.id_of(number) for number in self.random.permutation(400)[:count]]
        has_ids |= self.id_of is not int
        change = self.model.plan_upsert(UpsertRequest(Table(rows), ids if has_ids else None, **given))
        assert change.ids.tolist() == ids if has_ids else self.used.isdisjoint(change.ids.tolist())
        self.write(change)
        self.record(change.ids.tolist(), rows, given)

    @precondition(lambda self: self.ledger)
    @rule(count=st.integers(1, 12))
    def replace_rows_and_one_tag(self, count):
        ids = self.random.permutation(list(self.ledger))[:count].tolist()
        rows, given = self.made_up(len(ids))
        given = {"tags": {"size": given["tags"]["size"]}}
        self.write(self.model.plan_upsert(UpsertRequest(Table(rows), ids, **given)))
        self.record(ids, rows, given)

    @rule(share=st.sampled_from([0, 0.02, 0.1, 0.3, 0.9, 1]))
    def delete(self, share):
        ids = [key for key in sorted(self.used) if self.random.random() < share]
        change = self.model.plan_delete(DeleteRequest([*ids, *ids[:1], self.id_of(10**6)]))
        self.write(change)
        assert len(change.removed) == sum(self.ledger.pop(key, None) is not None for key in ids)

    @rule()
    def finish_one_compaction_and_start_another(self):
        if self.compaction:
            self.model = self.model.carrying(*self.compaction)
        self.compaction = self.model, self.model.compacted(Job())
        assert not self.compaction[1].needs_compaction

    @rule(from_checkpoint=st.booleans())
    def restart(self, from_checkpoint):
        if from_checkpoint:
            self.header, self.log = self.model.header(), list(self.model.changes(2000))
        self.model = LocalModel.restore(self.header, self.log, Job(), paths=self.model.paths)

    def measured(self, rows):
        rows, model = np.reshape(rows, (-1, self.columns)), self.model
        if self.header.pca_keep is None:
            return as_measured(rows, self.header.scaling)
        return self.header.projection().apply(rows, self.header.scaling, model.paths.cpu, Job())

    def fresh_fit(self, ledger):
        rows, outcomes = ([each[name] for each in ledger.values()] for name in ("row", "outcome"))
        return core.fit(self.measured(rows), **{self.outcome: outcomes}), np.array(list(ledger))

    @invariant()
    def holds_the_ledger(self):
        stored = Model(LocalBackend(self.model)).get()
        assert stored.ids.tolist() == list(self.ledger)
        columns = {"row": stored.rows, "outcome": getattr(stored, self.outcome), **stored.tags}
        for name, held in columns.items():
            assert held.tolist() == [np.asarray(each[name]).tolist() for each in self.ledger.values()]

    @invariant()
    def searches_as_a_fresh_fit(self):
        where, keeps = FILTERS[self.random.integers(len(FILTERS))]
        matching = {key: row for key, row in self.ledger.items() if keeps(row)}
        model, (queries, _) = Model(LocalBackend(self.model)), self.made_up(self.random.choice([1, 40]))
        options = {"metric": self.random.choice(["euclidean", "manhattan", "cosine"]).item()}
        within = model.query_radius(queries, 1.0, where=where, **options)
        if not matching:
            assert not any(map(len, within.ids))
            return
        (fresh, ids), k = self.fresh_fit(matching), min(len(matching), self.random.choice([1, 6, 70]))
        expected = fresh.query_radius(self.measured(queries), 1.0, **options)
        assert_equal(tuple(within), (expected.distances, [ids[each] for each in expected.ids]))
        found = model.query(queries, k, where=where, include=[self.outcome, "tags"], **options)
        expected = fresh.query(self.measured(queries), k, include=[self.outcome], **options)
        assert_equal(tuple(found), (expected.distances, ids[expected.ids]))
        assert_array_equal(getattr(found, self.outcome), getattr(expected, self.outcome))
        assert found.tags["color"].ravel().tolist() == [matching[key]["color"] for key in found.ids.flat]
        voted = model.predict(queries, k, where=where, **options)
        assert_array_equal(voted.values, fresh.predict(self.measured(queries), k, **options).values)

    @precondition(lambda self: len(self.ledger) > 3)
    @invariant()
    def answers_all_else_as_a_fresh_fit(self):
        model, (fresh, ids) = Model(LocalBackend(self.model)), self.fresh_fit(self.ledger)
        (queries, _), balanced = self.made_up(5), self.outcome == "labels"
        assert_array_equal(model.pairwise(queries), fresh.pairwise(self.measured(queries)))
        found, expected = model.query_stored(k=3), fresh.query_stored(k=3)
        assert_equal(tuple(found), (expected.distances, ids[expected.ids]))
        voted = model.predict(queries, 3, balanced=balanced)
        expected = fresh.predict(self.measured(queries), 3, balanced=balanced)
        assert_equal(vars(replace(voted, version=1)), vars(expected))


@pytest.mark.parametrize("tiny_rows", [12, 512])
def test_every_history_ends_as_a_fresh_fit(tiny_rows, monkeypatch):
    monkeypatch.setattr(index, "_TINY_ROWS", range(2, tiny_rows))
    seeded = settings(
        max_examples=20,
        stateful_step_count=20,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(History, settings=seeded)
