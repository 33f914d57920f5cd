"""Each command as a whole process, from its start to its last line of output, beside a script."""

import atexit
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks import servers
from benchmarks.datasets import Data
from benchmarks.harness import Side, require
from benchmarks.wide import cli_peers, tables
from benchmarks.wide.work import SMALL, Case, Work
from vicinal.client import Client
from vicinal.values.table import Array

_KEYS = ("--id=name", "--label=kind")
_SKLEARN = "Polars and scikit-learn"
# A process starts with its parent's peak memory as its own, so a small one stands between.
_LAUNCHER = """import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.executable, [sys.executable, *sys.argv[1:]], os.environ), 0)
print(usage.ru_maxrss, file=sys.stderr)
sys.exit(bool(status))"""

_held = ExitStack()
atexit.register(_held.close)


@cache
def _folder() -> Path:
    return Path(_held.enter_context(TemporaryDirectory()))


@cache
def _server() -> Client:
    return _held.enter_context(servers.vicinal())


@dataclass
class _Process:
    """Calling it runs Python with these arguments, and gives the file that holds its output."""

    arguments: tuple[str, ...]
    output: str
    peak: int = 0

    def __call__(self) -> Path:
        settings = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # An installed package has its bytecode.
        with (path := _folder() / self.output).open("wb") as output:
            command = [sys.executable, "-S", "-c", _LAUNCHER, *self.arguments]
            ended = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, env=settings)
        require(not ended.returncode, f"{self.arguments} failed: {ended.stderr.decode()}")
        self.peak = 1024 * int(ended.stderr.split()[-1])
        return path


def _command(title: str, check: Callable[[Path, Path], object], *arguments: str, peer: Side | float) -> Work:
    """`peer` is a script, or the seconds that are allowed."""
    ours = _Process(("-m", "vicinal.cli", *arguments), "ours")
    work = Work(title, check, cli=ours, peak=lambda: ours.peak)
    return replace(work, peers=[peer]) if isinstance(peer, Side) else replace(work, budget=peer)


def _script(name: str, function: Callable[..., None], *arguments: str) -> Side:
    return Side(name, _Process(("-P", cli_peers.__file__, function.__name__, *arguments), "theirs"))


def _frame(rows: Array, first: int = 0) -> pl.DataFrame:
    place = pl.int_range(first, first + len(rows))
    return pl.DataFrame(rows).with_columns(
        name=pl.format("row-{}", place), kind=pl.format("kind {}", place % 12)
    )


def _saved(name: str, rows: Array, first: int = 0) -> str:
    """Besides the features, a CSV or Parquet file has text ids and labels."""
    path = _folder() / name
    if path.suffix == ".npy":
        np.save(path, rows)
    else:
        (pl.DataFrame.write_csv if path.suffix == ".csv" else pl.DataFrame.write_parquet)(
            _frame(rows, first), path
        )
    return str(path)


def _files(data: Data, suffix: str) -> tuple[str, str]:
    return _saved(f"rows.{suffix}", data.rows), _saved(f"queries.{suffix}", data.queries)


def _title(suffix: str, data: Data) -> str:
    return f"{suffix}, {data.name} {len(data.rows):,} × {data.rows.shape[1]}"


def _close(ours: object, theirs: object, what: str, tolerance: float = 1e-6) -> None:
    one, other = np.asarray(ours), np.asarray(theirs)
    require(
        one.shape == other.shape and np.allclose(one, other, tolerance, 0), f"the {what} are not the peer's"
    )


def _same_distances(read: Callable[[Path], pl.DataFrame]) -> Callable[[Path, Path], None]:
    return lambda ours, theirs: _close(read(ours)["distance"], read(theirs)["distance"], "distances", 1e-4)


def _prints(text: str) -> Callable[[Path, Path], None]:
    return lambda ours, _: require(text in ours.read_text(), f"it does not print {text!r}")


def _fitted(data: Data) -> str:
    """Put the rows on the server as the model `rows`, and give the flag that reaches it."""
    frame = _frame(data.rows)
    _server().fit("rows", frame.drop("name", "kind"), ids=frame["name"], labels=frame["kind"], replace=True)
    return f"--server={_server().address}"


def _holds(rows: Array, first: int = 0) -> Callable[[Path, Path], None]:
    def check(_ours: Path, _theirs: Path) -> None:
        frame = _frame(rows, first)
        stored = _server().model("rows").get(frame["name"])
        require(np.array_equal(stored.rows, rows), "the server holds other rows")
        require(np.array_equal(np.asarray(stored.labels), frame["kind"]), "the server holds other labels")

    return check


def help_(_rows: int) -> Work:
    return _command("--help, which loads every command", _prints("pairwise"), "--help", peer=0.3)


def small_query(_rows: int) -> Work:
    crowd = str(Path(__file__).parents[2] / "examples" / "crowd.csv")
    flags = ("--row=150,45", "--label=group")
    return _command("one query of crowd.csv", _prints("0,1,0,5.0,child"), "query", crowd, *flags, peer=3)


def query(rows: int) -> Work:
    files = _files(data := tables.counts(rows, 23), "csv")
    peer = _script(_SKLEARN, cli_peers.query, *files)
    return _command(f"CSV, {data}", _same_distances(pl.read_csv), "query", *files, *_KEYS, peer=peer)


def query_all(rows: int) -> Work:
    file = _saved("rows.npy", (data := tables.vectors(rows, 19)).rows)
    title, peer = f"{_title('npy', data)}, k = 20, to JSON", _script(_SKLEARN, cli_peers.query_all, file)
    return _command(title, _same_distances(pl.read_json), "query", file, "-k20", "--format=json", peer=peer)


def predict(rows: int) -> Work:
    def check(*outputs: Path) -> None:
        ours, theirs = (pl.read_csv(each, infer_schema=False)["prediction"] for each in outputs)
        require((ours == theirs).sum() >= 0.97 * len(theirs), "more predictions differ than ties explain")

    files = _files(data := tables.mostly_zeros(rows, 141), "parquet")
    peer = _script(_SKLEARN, cli_peers.predict, *files)
    return _command(f"Parquet, {data}", check, "predict", *files, *_KEYS, "--weights=distance", peer=peer)


def pairwise(rows: int) -> Work:
    def check(*outputs: Path) -> None:
        ours, theirs = (np.loadtxt(each, delimiter=",", skiprows=1) for each in outputs)
        _close(ours, theirs, "distances")

    files = _files(data := tables.vectors(rows, 45), "npy")
    peer = _script("SciPy and Polars", cli_peers.pairwise, *files)
    return _command(f"npy, {data}, to CSV", check, "pairwise", *files, peer=peer)


def cluster(rows: int) -> Work:
    def check(*outputs: Path) -> None:
        ours, theirs = map(pl.read_csv, outputs)
        require(
            ours.drop("cluster").equals(theirs.drop("cluster")), "the rows did not come back as they were"
        )
        pairs = pl.DataFrame({"ours": ours["cluster"], "theirs": theirs["cluster"]})
        require(pairs.n_unique() == pairs["ours"].n_unique() == 12, "the groups are not the peer's")

    file, centers = _files(data := tables.measurements(rows, 27).asking(12), "csv")
    flags, peer = (
        ("--method=kmeans", f"--init={centers}"),
        _script(_SKLEARN, cli_peers.cluster, file, centers),
    )
    return _command(
        f"k-means, {_title('CSV', data)}, to CSV", check, "cluster", file, *_KEYS, *flags, peer=peer
    )


def tune(rows: int) -> Work:
    def check(*outputs: Path) -> None:
        ours, theirs = (pl.read_csv(each)["accuracy"].max() for each in outputs)
        _close(ours, theirs, "best scores, on other folds,", 0.05)

    file = _saved("rows.csv", (data := tables.measurements(rows, 27)).rows)
    return _command(
        _title("CSV", data), check, "tune", file, *_KEYS, peer=_script(_SKLEARN, cli_peers.tune, file)
    )


def diagnose(rows: int) -> Work:
    def check(*outputs: Path) -> None:
        ours, theirs = (pl.read_csv(each)["value"][:28] for each in outputs)
        _close(ours, theirs, "shares and the contrast, of other samples,", 0.25)

    file = _saved("rows.parquet", (data := tables.measurements(rows, 27)).rows)
    peer = _script(_SKLEARN, cli_peers.diagnose, file)
    return _command(_title("Parquet", data), check, "diagnose", file, *_KEYS, peer=peer)


def fit(rows: int) -> Work:
    file = _saved("rows.csv", (data := tables.mostly_zeros(rows, 141).astype(np.float64)).rows)
    peer = _script(f"{_SKLEARN}, saved", cli_peers.store, str(_folder() / "model"), file)
    flags = (*_KEYS, "--replace", f"--server={_server().address}")
    return _command(_title("CSV", data), _holds(data.rows), "fit", "rows", file, *flags, peer=peer)


def upsert(rows: int) -> Work:
    data, first = tables.counts(rows, 23), rows // 2
    files = _saved("rows.parquet", data.rows), _saved("changes.parquet", data.rows, first)
    peer = _script(f"{_SKLEARN}, saved", cli_peers.store, str(_folder() / "model"), *files)
    title, check = f"{_title('Parquet', data)}, half of them new", _holds(data.rows, first)
    return _command(title, check, "upsert", "rows", files[1], *_KEYS, _fitted(data), peer=peer)


def export(rows: int) -> Work:
    def check(ours: Path, theirs: Path) -> None:
        written = pl.read_csv(ours)
        require(written.equals(pl.read_csv(theirs).select(written.columns)), "the rows are not the peer's")

    data = tables.measurements(rows, 27)
    peer = _script("Client and Polars", cli_peers.export, "rows", _server().address)
    return _command(_title("to CSV", data), check, "export", "rows", _fitted(data), peer=peer)


def models(_rows: int) -> Work:
    return _command(
        "one model", _prints("rows,100,23"), "models", _fitted(tables.counts(SMALL, 23)), peer=0.3
    )


def drop(_rows: int) -> Work:
    def check(_ours: Path, _theirs: Path) -> None:
        require(not _server().models(), "the model is still there")

    def fit_and_drop() -> Path:
        _fitted(tables.counts(SMALL, 23))  # Again for each call. It takes a hundredth of the time.
        assert work.cli
        return Path(work.cli())

    work = _command("one model", check, "drop", "rows", f"--server={_server().address}", peer=0.3)
    return replace(work, cli=fit_and_drop)


CASES = [
    Case("cli/help", help_, None),
    Case("cli/small-query", small_query, None),
    Case("cli/query", query, 50_000),
    Case("cli/query-all", query_all, 5_000, growth=2),
    Case("cli/predict", predict, 20_000),
    Case("cli/pairwise", pairwise, 5_000),
    Case("cli/cluster", cluster, 30_000),
    Case("cli/tune", tune, 1_000, growth=2),
    Case("cli/diagnose", diagnose, 30_000),
    Case("cli/fit", fit, 20_000),
    Case("cli/upsert", upsert, 50_000),
    Case("cli/export", export, 30_000),
    Case("cli/models", models, None),
    Case("cli/drop", drop, None),
]
