"""The requests and results of Tune and Diagnose, each written by one end and read by the other."""

from collections.abc import Iterator
from dataclasses import fields

import numpy as np

from vicinal.v1 import modeling_pb2
from vicinal.v1.arrays_pb2 import Column
from vicinal.values.diagnosis import AXIOMS, Breach, DiagnoseRequest, Diagnosis
from vicinal.values.errors import InvalidInput
from vicinal.values.tuning import DEFAULT_FOLDS, LEAVE_ONE_OUT, TuneRequest, Tuning
from vicinal.wire.columns import ColumnReader, write_column
from vicinal.wire.formats import Reader
from vicinal.wire.framing import Part, one_message
from vicinal.wire.requests import read_metric, read_vote
from vicinal.wire.rpcs import DIAGNOSE, TUNE


def write_tune(model: str, request: TuneRequest, report_progress: bool) -> Iterator[Part]:
    folds = request.folds
    return TUNE.request.write(
        model=model,
        ks=request.ks,
        fold_count=folds if isinstance(folds, int) else None,
        leave_one_out=isinstance(folds, str),
        folds=folds if isinstance(folds, np.ndarray) else None,
        metrics=request.metrics,
        p=request.p,
        standardize=request.standardize,
        report_progress=report_progress,
        **vars(request.vote),
    )


def read_tune(sent: Reader) -> TuneRequest:
    ways = (
        sent.option("fold_count"),
        LEAVE_ONE_OUT if sent.head.leave_one_out else None,
        sent.array("folds"),
    )
    folds, *others = [way for way in ways if way is not None] or [DEFAULT_FOLDS]
    if others:
        raise InvalidInput("set at most one of `fold_count`, `leave_one_out` and `folds`")
    return TuneRequest(
        ks if len(ks := sent.array("ks")) else None,
        folds,
        tuple(sent.head.metrics) or None,
        sent.option("p"),
        sent.option("standardize"),
        read_vote(sent),
    )


def write_tuning(tuning: Tuning) -> Iterator[Part]:
    return TUNE.reply.write(**vars(tuning))


def read_tuning(reply: Reader) -> Tuning:
    values = {field.name: getattr(reply.head, field.name) for field in fields(Tuning)}
    values |= {name: reply.array(name) for name in ("ks", "suspects", "folds")}
    values |= {"metrics": tuple(reply.head.metrics), "p": reply.option("p")}
    return Tuning(**values | {"scores": reply.array("scores").reshape(len(reply.head.metrics), -1)})


def write_diagnose(model: str, request: DiagnoseRequest) -> Iterator[Part]:
    return DIAGNOSE.request.write(
        model=model,
        queries=request.queries,
        metric=request.metric.name,
        p=request.metric.p,
        seed=request.seed,
    )


def read_diagnose(sent: Reader) -> DiagnoseRequest:
    return DiagnoseRequest(sent.array("queries"), read_metric(sent), sent.head.seed)


def write_diagnosis(diagnosis: Diagnosis) -> Iterator[Part]:
    values = vars(diagnosis) | {"column_names": np.array(diagnosis.column_names, object)}
    breaches = [_write_breach(axiom, breach) for axiom, breach in diagnosis.axioms.items() if breach]
    del values["axioms"]
    return DIAGNOSE.reply.write(**values, breaches=breaches)


def read_diagnosis(reply: Reader) -> Diagnosis:
    head = reply.head
    breaches = {
        each.axiom: Breach(tuple(ColumnReader("ids", each.ids).finish().tolist()), tuple(each.distances))
        for each in head.breaches
    }
    return Diagnosis(
        metric=head.metric,
        column_names=tuple(reply.array("column_names")),
        column_shares=reply.array("column_shares"),
        contrast=head.contrast,
        axioms={axiom: breaches.get(axiom) for axiom in AXIOMS},
        radius=head.radius,
        warnings=list(head.warnings),
        sampled=head.sampled,
        version=head.version,
    )


def _write_breach(axiom: str, breach: Breach) -> modeling_pb2.Breach:
    ids = Column()
    ids.MergeFromString(one_message(write_column(np.array(breach.ids), ids, ())) or b"")
    return modeling_pb2.Breach(axiom=axiom, ids=ids, distances=breach.distances)
