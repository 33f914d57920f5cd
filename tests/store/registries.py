"""Servers without sockets or background threads, so that a test decides what happens when."""

import numpy as np

from vicinal.core.api import LocalBackend
from vicinal.core.model import LocalModel
from vicinal.server.building import Builder
from vicinal.server.registry import Registry
from vicinal.server.store.opening import open_store
from vicinal.values.changes import DeleteRequest, GetRequest, UpsertRequest
from vicinal.values.job import Job
from vicinal.values.memory import Budget
from vicinal.values.requests import FitRequest
from vicinal.values.table import Table


def table_of(values):
    return Table(np.array([[value, -value] for value in values], float))


class Server:
    """A model here is a dict of integer ids to values. A row is (value, -value), tagged with its value."""

    def __init__(self, directory):
        self.registry = Registry(open_store(directory), Builder(Budget(2**33), {}))
        self.registry.load()

    def fit(self, name, rows, request_id="", job=None):
        request = FitRequest(table_of(rows.values()), ids=list(rows), tags=_tags(rows))
        return self.registry.put(name, LocalModel.fit(request, Job()), True, request_id, job or Job())

    def upsert(self, name, rows, request_id=""):
        request = UpsertRequest(table_of(rows.values()), ids=list(rows), tags=_tags(rows))
        return self.registry.write(name, lambda model: model.plan_upsert(request), request_id).version

    def delete(self, name, ids, request_id=""):
        return self.registry.write(
            name, lambda model: model.plan_delete(DeleteRequest(ids)), request_id
        ).version

    def drop(self, name, request_id=""):
        return self.registry.drop(name, request_id)

    def history(self, name):
        with self.registry._names.using(name) as history:
            return history

    def tidy(self, name):
        """Merge, and checkpoint without the wait."""
        self.history(name).tidy()
        self.history(name).tidier.trim()

    def rows(self, name):
        """The (id, value) of each row, in stored order."""
        stored = LocalBackend(self.registry.get(name)).fetch(GetRequest())
        values = stored.rows[:, 0].tolist()
        assert (-stored.rows[:, 1]).tolist() == values == [float(text) for text in stored.tags["text"]]
        return list(zip(stored.ids.tolist(), values, strict=True))

    def models(self):
        return {info.name: (info.version, self.rows(info.name)) for info in self.registry.describe_all()}


def _tags(rows):
    return {"text": [str(value) for value in rows.values()]}


class Ledger:
    """What the same calls should leave, worked out with dicts."""

    def __init__(self):
        self._rows, self._versions = {}, {}

    def _wrote(self, name):
        self._versions[name] = self._versions.get(name, 0) + 1
        return self._versions[name]

    def fit(self, name, rows):
        self._rows[name] = dict(rows)
        return self._wrote(name)

    def upsert(self, name, rows):
        self._rows[name] = {id: value for id, value in self._rows[name].items() if id not in rows} | rows
        return self._wrote(name)

    def delete(self, name, ids):
        self._rows[name] = {id: value for id, value in self._rows[name].items() if id not in ids}
        return self._wrote(name)

    def drop(self, name):
        del self._rows[name]
        return self._wrote(name)

    def models(self):
        return {name: (self._versions[name], list(rows.items())) for name, rows in self._rows.items()}


def random_write(chance, ledger, names, ids=30):
    """A call that the ledger's state allows, as its method's name and arguments."""
    name = chance.choice(names)
    rows = {id: chance.random() for id in chance.sample(range(ids), chance.choice([1, 1, 2, ids // 2]))}
    verb = (
        chance.choices(["upsert", "delete", "fit", "drop"], [60, 20, 2, 1])[0]
        if name in ledger.models()
        else "fit"
    )
    return verb, (name,) if verb == "drop" else (name, list(rows) if verb == "delete" else rows)
