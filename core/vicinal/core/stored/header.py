"""All that a fit fixes for good, as plain values and arrays."""

from dataclasses import dataclass

import numpy as np

from vicinal.core.rows.projection import Projection
from vicinal.core.stored.records import Records
from vicinal.values.pca import Pca
from vicinal.values.table import Array


@dataclass(frozen=True, eq=False)
class Header:
    """Types are NumPy's names, with "object" for text. Changes may widen them."""

    columns: int
    feature_names: tuple[str, ...] | None
    metric: str
    p: float | None
    cell_type: str
    id_type: str
    label_type: str | None
    target_shape: tuple[int, ...] | None
    tag_types: dict[str, str]
    scaling: Array
    pca_keep: float | None = None
    pca_whiten: bool = False
    pca_center: Array | None = None
    pca_weights: Array | None = None
    pca_variance_share: float = 0.0
    shards: int | None = None

    @classmethod
    def of(
        cls,
        blank: Records,
        feature_names: tuple[str, ...] | None,
        metric: tuple[str, float | None],
        scaling: Array,
        pca: Projection | None,
    ) -> "Header":
        return cls(
            blank.rows.shape[1],
            feature_names,
            *metric,
            blank.rows.dtype.name,
            blank.ids.dtype.name,
            None if blank.labels is None else blank.labels.dtype.name,
            None if blank.targets is None else blank.targets.shape[1:],
            {name: values.dtype.name for name, values in blank.tags.items()},
            scaling,
            *((pca.asked.keep, pca.asked.whiten, pca.center, pca.weights, pca.variance_share) if pca else ()),
        )

    def blank(self) -> Records:
        return Records(
            np.empty((0, self.columns), self.cell_type),
            np.empty(0, np.int64),
            np.empty(0, self.id_type),
            None if self.label_type is None else np.empty(0, self.label_type),
            None if self.target_shape is None else np.empty((0, *self.target_shape)),
            {name: np.empty(0, dtype) for name, dtype in self.tag_types.items()},
        )

    def projection(self) -> Projection | None:
        if self.pca_keep is None:
            return None
        center, weights = (np.array(each, order="C") for each in (self.pca_center, self.pca_weights))
        return Projection(Pca(self.pca_keep, self.pca_whiten), center, weights, self.pca_variance_share)
