"""A scan's working memory. Allocating it would be a third of a small search, so small ones are kept."""

from collections import deque

import numpy as np

from vicinal.core.machine.memory import aligned
from vicinal.core.rows.panels import LANES, new_panels
from vicinal.core.search.candidates import new_candidates
from vicinal.core.search.filters.encodings import QUERY_FACTS, TILE_ROWS
from vicinal.core.search.filters.sweep import HITS_PER_QUERY, QUERY_EXTRAS
from vicinal.core.search.scan import Rung, Scratch

_SMALL_QUERIES, _SMALL_K = 16, 32


class Workspace:
    def __init__(self, queries: int, k: int) -> None:
        self.size = queries, k
        self.candidates = new_candidates(queries, k)
        self._scratch: dict[int, Scratch] = {}

    def scratch_for(self, rung: Rung) -> Scratch:
        if rung.sweep not in self._scratch:
            queries, words = self.size[0], rung.encoder.words
            self._scratch[rung.sweep] = Scratch(
                active=np.empty(queries, np.int32),
                panels=new_panels(1 if rung.sweep else TILE_ROWS // LANES, rung.rows.columns),
                distances=aligned((TILE_ROWS,), np.float64),
                tile=aligned((words + QUERY_FACTS, TILE_ROWS), np.int32),
                words=np.empty((queries, words + QUERY_EXTRAS), np.int32),
                hits=np.empty((queries * HITS_PER_QUERY, 2), np.int64),
                bounds=aligned((queries * HITS_PER_QUERY, 2, TILE_ROWS), np.float32),
            )
        return self._scratch[rung.sweep]


class Workspaces:
    def __init__(self) -> None:
        self._idle: deque[Workspace] = deque(maxlen=8)

    def take(self, queries: int, k: int) -> Workspace:
        if queries > _SMALL_QUERIES or k > _SMALL_K:
            return Workspace(queries, k)
        try:
            return self._idle.pop()
        except IndexError:
            return Workspace(_SMALL_QUERIES, _SMALL_K)

    def give_back(self, workspace: Workspace) -> None:
        """Only after a finished scan, which leaves no candidates."""
        if workspace.size == (_SMALL_QUERIES, _SMALL_K):
            self._idle.append(workspace)
