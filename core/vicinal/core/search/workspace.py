"""A scan's working memory. Allocating it would be a third of a small search, so a few are kept."""

from collections import deque

import numpy as np

from vicinal.core.machine.memory import aligned
from vicinal.core.rows.panels import LANES, new_panels
from vicinal.core.search.candidates import new_candidates
from vicinal.core.search.filters.encodings import FACTS, TILE_ROWS
from vicinal.core.search.filters.sweep import HITS_PER_QUERY, QUERY_EXTRAS
from vicinal.core.search.scan import Rung, Scratch

MOST_QUERIES = 256
_USUAL_K = 32
_MOST_SHAPES = 3

_idle: deque["Workspace"] = deque(maxlen=8)


class Workspace:
    def __init__(self, queries: int, k: int) -> None:
        self._size = queries, k
        self.candidates = new_candidates(queries, k)
        self._scratch: dict[tuple[int, int], Scratch] = {}

    @staticmethod
    def take(queries: int, k: int) -> "Workspace":
        if k > _USUAL_K:
            return Workspace(queries, k)
        try:
            return _idle.pop()
        except IndexError:
            return Workspace(MOST_QUERIES, _USUAL_K)

    def give_back(self) -> None:
        """Only after a finished scan, which leaves no candidates."""
        if self._size == (MOST_QUERIES, _USUAL_K):
            _idle.append(self)

    def scratch_for(self, rung: Rung) -> Scratch:
        shape = columns, words = rung.rows.columns, rung.encoder.words
        if shape not in self._scratch:
            if len(self._scratch) == _MOST_SHAPES:
                self._scratch.clear()
            queries = self._size[0]
            self._scratch[shape] = Scratch(
                active=np.empty(queries, np.int32),
                panels=new_panels(1 if rung.sweep else TILE_ROWS // LANES, columns),
                distances=aligned((TILE_ROWS,), np.float64),
                tile=aligned((words + FACTS, TILE_ROWS), np.int32),
                words=np.empty((queries, words + QUERY_EXTRAS), np.int32),
                hits=np.empty((queries * HITS_PER_QUERY, 2), np.int64),
                bounds=aligned((queries * HITS_PER_QUERY, 2, TILE_ROWS), np.float32),
            )
        return self._scratch[shape]
