"""scikit-learn's neighbor estimators on Vicinal's engine: change the import, and nothing else.

Each extends its namesake and replaces the search. Parameters, votes and graphs stay scikit-learn's own.
"""

from vicinal.sklearn.dbscan import DBSCAN
from vicinal.sklearn.neighbors import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    KNeighborsTransformer,
    NearestNeighbors,
)

__all__ = [
    "DBSCAN",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "NearestNeighbors",
]
