"""Clustering a model's rows, and telling the result in terms of the rows as they were sent."""

from dataclasses import replace

import numpy as np

from vicinal.core.clustering.points import Points
from vicinal.core.model import LocalModel
from vicinal.core.rows.scaling import UNSCALED, scaling_under
from vicinal.values.clustering import Clustering, ClusterRequest
from vicinal.values.job import Job
from vicinal.values.table import Table


def cluster_model(model: LocalModel, request: ClusterRequest, job: Job) -> Clustering:
    model.require_rows()
    segments, projection, method = model.segments, model.projection, request.method
    metric, positions = model.metric_for(request.metric), segments.positions()
    scaling, names = scaling_under(metric, model.scaling), model.feature_names
    if projection is not None:
        scaling, names = UNSCALED, None
        if method.init is not None:
            centers = method.init.aligned(model.columns, model.feature_names, "init centers")
            method = replace(
                method, init=Table(projection.apply(centers, model.scaling, model.paths.cpu, job))
            )
    none = Points(segments.blank.rows, scaling, metric, model.paths, job, names)
    found = replace(model.groups(positions, none, method), version=model.version)
    if found.medoids is not None:
        at = positions[found.medoids]
        return replace(found, medoids=segments.ids_at(at), centers=segments.values_at(at).astype(np.float64))
    if found.centers is not None and projection is not None:
        return replace(found, centers=projection.restore(found.centers, model.scaling))
    return found
