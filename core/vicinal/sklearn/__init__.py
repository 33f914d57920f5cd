"""scikit-learn's neighbor estimators on Vicinal's engine: change the import, and nothing else.

Each extends its namesake and replaces the search. Parameters, tie rules and graphs stay scikit-learn's.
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
