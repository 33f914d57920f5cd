"""The metrics, the alerts and the dashboard, with a real Prometheus scraping a real server."""

import json
import math
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.deploy.manifests import KUBERNETES
from tests.docs.pages import PAGES
from tests.programs import eventually, running
from vicinal.client import Client

MONITORING = KUBERNETES / "components" / "monitoring"
RULES = yaml.safe_load((MONITORING / "alerts.yaml").read_text())["spec"]
ALERTS = {rule["alert"]: rule["expr"] for rule in RULES["groups"][0]["rules"]}
DASHBOARD = json.loads((MONITORING / "dashboard.json").read_text())
CASES = Path(__file__).with_name("alert_cases.yaml")
ROWS = np.random.default_rng(0).standard_normal((40_000, 64), np.float32)


def fetch(url):
    with build_opener(ProxyHandler({})).open(url, timeout=60) as reply:
        return reply.read().decode()


@pytest.fixture(scope="module")
def server(serve, tmp_path_factory):
    store = tmp_path_factory.mktemp("store")
    started = serve("--admin-listen", "127.0.0.1:0", "--store", store)
    admin = re.search(r"http://(\S+)", started.log.read_text())[1]
    with Client(started.address) as client:
        yield SimpleNamespace(admin=admin, store=store, model=client.fit("rows", ROWS))


def readings(server):
    families = text_string_to_metric_families(fetch(f"http://{server.admin}/metrics"))
    return {sample.name: sample.value for family in families for sample in family.samples}


def test_rows_and_bytes_are_the_models(server):
    now = readings(server)
    assert (now["vicinal_model_rows"], now["vicinal_model_bytes"]) == (len(ROWS), server.model.info().bytes)


def test_the_filter_lets_through_the_neighbors_and_few_more(server):
    before = readings(server)
    server.model.query(ROWS[:50], k=10)
    met, passed = (
        readings(server)[name] - before[name]
        for name in ("vicinal_filter_pairs_total", "vicinal_filter_passed_pairs_total")
    )
    assert met == pytest.approx(50 * len(ROWS), rel=0.05)
    assert 50 * 10 <= passed < met / 20


def test_searches_that_arrive_together_are_counted_as_queued(server):
    def crowd():
        list(pool.map(server.model.query, ROWS[:64]))
        return readings(server)["vicinal_queued_searches_total"]

    with ThreadPoolExecutor(16) as pool:
        eventually(crowd)
    assert readings(server)["vicinal_queued_seconds_total"] > 0


def test_lag_grows_while_the_store_cannot_be_read_and_then_falls(server):
    models, aside = server.store / "models", server.store / "aside"
    models.rename(aside)
    models.symlink_to(models)
    eventually(lambda: readings(server)["vicinal_replica_lag_seconds"] > 1.5, seconds=60)
    models.unlink()
    aside.rename(models)
    eventually(lambda: readings(server)["vicinal_replica_lag_seconds"] < 1, seconds=60)


def test_the_manual_has_every_metric_and_alert(server):
    page = PAGES["monitoring.md"]
    names = [name for name in readings(server) if name.startswith("vicinal_")]
    assert [name for name in names if name not in page.spans] == []
    stated = {row[0].strip("`"): row[2] for row in page.table("alert", "fires when", "for", "what to do")}
    assert stated == {rule["alert"]: rule.get("for", "") for rule in RULES["groups"][0]["rules"]}


@pytest.mark.needs("promtool")
def test_promtool_accepts_the_metrics(server):
    metrics = fetch(f"http://{server.admin}/metrics")
    subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)


@pytest.mark.needs("promtool")
@pytest.mark.loopback_only
def test_each_alert_fires_when_it_should_and_not_before(tmp_path):
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(RULES))
    subprocess.run(["promtool", "test", "rules", shutil.copy(CASES, tmp_path)], check=True)
    cases = [case for test in yaml.safe_load(CASES.read_text())["tests"] for case in test["alert_rule_test"]]
    tried = {(case["alertname"], "exp_alerts" in case) for case in cases}
    assert tried == {(alert, fires) for alert in ALERTS for fires in (False, True)}


@pytest.mark.needs("prometheus")
@pytest.mark.loopback_only
def test_every_query_of_the_dashboard_and_every_series_of_an_alert_has_data(server, tmp_path):
    target = {"targets": [server.admin], "labels": {"namespace": "vicinal"}}
    scrape = {"job_name": "vicinal", "scrape_interval": "1s", "static_configs": [target]}
    (tmp_path / "prometheus.yaml").write_text(yaml.safe_dump({"scrape_configs": [scrape]}))
    queries = {target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]}
    queries |= set(re.findall(r"label_values\((.*), \w+\)", str(DASHBOARD["templating"])))
    queries |= set(re.findall(r"\w+\{.*?\}|vicinal_\w+", " ".join(ALERTS.values())))

    def has_data(query):
        query = query.replace("$__rate_interval", "5m").replace("$namespace", "vicinal")
        found = json.loads(fetch("http://127.0.0.1:9090/api/v1/query?" + urlencode({"query": query})))
        return any(math.isfinite(float(series["value"][1])) for series in found["data"]["result"])

    def all_have_data():
        server.model.query(ROWS[:10])
        queries.difference_update(list(filter(has_data, queries)))
        return not queries

    flags = [
        "--config.file=prometheus.yaml",
        "--storage.tsdb.path=data",
        "--web.listen-address=127.0.0.1:9090",
    ]
    with running("prometheus", *flags, log=tmp_path / "log", cwd=tmp_path) as process:
        try:
            eventually(all_have_data, process=process, seconds=120)
        finally:
            print("without data:", *queries, sep="\n")
        assert not has_data("vicinal_no_such_metric")
