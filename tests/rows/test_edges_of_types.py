"""Ids and tags at the edge of what their type holds."""

import numpy as np
import pytest

from vicinal import core
from vicinal.client import InvalidInput
from vicinal.server import embedded


def test_the_highest_id_can_be_stored(tmp_path):
    ids = np.array([1, 2**64 - 1], np.uint64)
    with embedded(store=tmp_path) as client:
        client.fit("fitted", [[0], [1]], ids=ids)
        client.fit("grown", [[0]], ids=ids[:1]).upsert([[1]], ids[1:])
    with embedded(store=tmp_path) as client:
        for model in map(client.model, ("fitted", "grown")):
            with pytest.raises(InvalidInput, match="no automatic ids left"):
                model.upsert([[2]])
            assert model.get().ids.tolist() == ids.tolist()


def test_no_upsert_makes_a_filter_lose_float32_tags():
    model = core.fit([[0]], tags={"price": np.array([0.1], np.float32)})
    model.upsert([[1], [2]], tags={"price": [0.1, float(np.float32(0.1))]})
    with pytest.raises(InvalidInput, match=r"float32, which cannot hold 0\.123456789012"):
        model.upsert([[3], [4]], tags={"price": [0.1, 0.123456789012]})
    assert model.get(where={"price": 0.1}).ids.tolist() == [0, 1, 2]
