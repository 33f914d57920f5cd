import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

from tests.cli.test_commands import run, scratch  # noqa: F401
from vicinal import core


def records(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def write_noisy(path="noisy.csv"):
    """The classes differ in `signal`, which `noise` swamps. Row n7 is mislabeled."""
    rng, kinds = np.random.default_rng(0), np.arange(60) % 2
    signal, noise = kinds + rng.normal(0, 0.05, 60), rng.normal(0, 1000, 60)
    kinds[7] = 0
    lines = (f"n{row};{signal[row]};{noise[row]};{'ab'[kinds[row]]}\n" for row in range(60))
    Path(path).write_text("name;signal;noise;the kind\n" + "".join(lines))


def test_tune_writes_the_scores_that_python_gives(crowd):
    found = records(run("tune crowd.csv --label group --ks 1-5/2,8 --folds 4 --seed 2 --show scores"))
    model, metrics = core.fit(crowd.rows, labels=crowd.groups), ["euclidean", "manhattan", "cosine"]
    tunings = [
        model.tune([1, 3, 5, 8], folds=4, metrics=metrics, seed=2, standardize=s) for s in (False, True)
    ]
    assert [float(line["accuracy"]) for line in found] == np.ravel([each.scores for each in tunings]).tolist()
    assert [found[place]["scaling"] for place in (11, 12)] == ["raw", "standardized"]


def test_the_winner_comes_first_and_its_command_runs():
    write_noisy("my rows.csv")
    flags = "--label 'the kind' --id name --delimiter ';' --header --weights distance"
    result = run(f"tune 'my rows.csv' {flags} --metrics minkowski,chebyshev --p 3")
    lines, command = records(result), result.stderr.splitlines()[-1]
    assert [line["scaling"] for line in lines] == ["standardized"] * 2 + ["raw"] * 2
    assert f"-k {lines[0]['k']} --metric minkowski --p 3.0 --standardize --weights distance" in command
    Path("QUERIES").write_text("signal,noise\n1,0\n0,0\n")
    assert [line["prediction"] for line in records(run(command.replace("vicinal", "", 1)))] == ["b", "a"]


def test_suspects_go_by_their_ids():
    write_noisy()
    result = run("tune noisy.csv --label 'the kind' --id name --show suspects")
    assert result.stdout == "id\nn7\n"
    assert "contradict 1 row, worst first: 'n7'" in result.stderr


def test_the_lowest_error_wins():
    lines = records(run("tune crowd.csv --target weight --ignore group --standardize"))
    assert {line["scaling"] for line in lines} == {"standardized"}
    errors = [float(line["rmse"]) for line in lines]
    assert errors == sorted(errors)
    assert errors[0] < errors[-1]


def test_leaving_one_out_tries_only_raw_rows():
    result = run("tune crowd.csv --label group --folds loo")
    assert {line["scaling"] for line in records(result)} == {"raw"}
    assert "would leak" in result.stderr


def test_both_commands_take_a_model_on_a_server(shared_client):
    write_noisy()
    server = f"--server {shared_client.address}"
    run(f"fit noisy noisy.csv --label 'the kind' --ignore name {server}")
    result = run(f"tune noisy {server}")
    assert result.stdout == run("tune noisy.csv --label 'the kind' --ignore name").stdout
    assert "`vicinal fit --replace` it with --standardize" in result.stderr
    assert result.stderr.endswith(f"{server}\n")
    assert "'noise' makes up" in records(run(f"diagnose noisy {server} --plot report.svg"))[-1]["detail"]
    assert "its voters" in Path("report.svg").read_text()


def test_diagnose_writes_its_findings_and_draws_each_metric():
    command = "diagnose crowd.csv --label group --metric cosine --row 150,45 -k 3 --format json --plot c.svg"
    found = {(line["finding"], line["subject"]): line for line in json.loads(run(command).stdout)}
    assert found["share", "height"]["value"] == pytest.approx(0.5117, abs=5e-5)
    assert found["contrast", "hamming"]["value"] == 0
    assert found["axiom", "triangle"]["detail"].startswith("broken: d(")
    for text in ("cosine: adult", "euclidean: child", "Unit balls", "Contrast"):
        assert text in Path("c.svg").read_text()


@pytest.mark.parametrize(
    "flags",
    [
        "--ignore group --pca 1",
        "--ignore weight --metric hamming",
        "--target weight --ignore group",
        "--label weight --metric hamming",
    ],
)
def test_a_report_is_drawn_for_any_kind_of_model(flags):
    run(f"diagnose crowd.csv {flags} --plot report.png")
    assert Path("report.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("tune crowd.csv", "--label COLUMN"),
        ("tune crowd.csv --label group --ks 5-1", "such as 1,3,5"),
        ("tune crowd.csv --label group --ks 1-99999999999", "at most 10,000"),
        ("tune crowd.csv --label group --ks 9", "leaves only 8 rows"),
        ("tune crowd.csv --label group --folds few", "give a count"),
        ("tune crowd.csv --label group --folds loo --standardize", "would leak"),
        ("tune crowd.csv --label group --metrics l1", "did you mean 'manhattan'"),
        ("tune crowd.csv --label group --metric hamming --metrics cosine", "text as categories"),
        ("tune crowd.csv --label group --plot k.pdf", ".png or .svg"),
        ("diagnose crowd.csv --label group --plot r.png -o r.png", "would replace"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(command, message):
    result = run(command, code=2)
    assert message in result.stderr
    assert not result.stdout
