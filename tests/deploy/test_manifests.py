"""What the objects say of each other, which an API server does not check."""

import re
import tomllib

import pytest

from tests.deploy.manifests import TARGETS, build, named, of_kind, pod_templates, server_template
from tests.programs import ROOT
from vicinal.cli.commands.serve import serve
from vicinal.server.serving import GRACE_SECONDS

pytestmark = pytest.mark.needs("kubectl")


@pytest.fixture(params=TARGETS)
def objects(request):
    return build(request.param, "tls", "monitoring")


def containers_of(template):
    return template["spec"]["containers"] + template["spec"].get("initContainers", [])


def selects(labels, template):
    return labels.items() <= template["metadata"]["labels"].items()


def test_selectors_find_the_server_and_its_ports(objects):
    template = server_template(objects)
    ports = {port["name"] for port in template["spec"]["containers"][0]["ports"]}
    for service in of_kind(objects, "Service"):
        assert selects(service["spec"]["selector"], template)
        assert {port["targetPort"] for port in service["spec"]["ports"]} == {"grpc"} <= ports
    [monitor] = of_kind(objects, "PodMonitor")
    assert monitor["spec"]["podMetricsEndpoints"][0]["port"] in ports
    assert template["metadata"]["labels"][monitor["spec"]["jobLabel"]] == "vicinal"
    for each in [monitor, *of_kind(objects, "PodDisruptionBudget")]:
        assert selects(each["spec"]["selector"]["matchLabels"], template)
    for policy in of_kind(objects, "NetworkPolicy"):
        assert selects(policy["spec"]["podSelector"]["matchLabels"], template)


def test_every_pod_is_under_a_network_policy_both_ways(objects):
    policies = [each["spec"] for each in of_kind(objects, "NetworkPolicy")]
    for template in pod_templates(objects):
        over_it = [policy for policy in policies if selects(policy["podSelector"]["matchLabels"], template)]
        assert {way for policy in over_it for way in policy["policyTypes"]} == {"Ingress", "Egress"}


def test_every_container_has_this_release_a_read_only_root_and_its_settings(objects):
    release = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    settings = {each["metadata"]["name"] for each in of_kind(objects, "ConfigMap")}
    for template in pod_templates(objects):
        for container in containers_of(template):
            assert container["image"] == f"vicinal:{release}"
            assert container["securityContext"]["readOnlyRootFilesystem"]
            assert container["envFrom"][0]["configMapRef"]["name"] in settings


def test_every_variable_is_one_that_the_server_reads(objects):
    known = {f"VICINAL_{option.name.upper()}" for option in serve.params} | {"VICINAL_READ_TOKEN"}
    assert set(re.findall(r"VICINAL_\w+", str(objects))) - known == set()


def test_a_pod_has_time_to_drain(objects):
    pod = server_template(objects)["spec"]
    pause = pod["containers"][0]["lifecycle"]["preStop"]["sleep"]["seconds"]
    assert pod["terminationGracePeriodSeconds"] > pause + GRACE_SECONDS


def test_replicas_share_a_bucket_and_no_volume():
    objects = build("overlays/replicated")
    assert of_kind(objects, "ConfigMap")[0]["data"]["VICINAL_STORE"].startswith("s3://")
    assert "persistentvolumeclaim" not in str(objects).lower()
    assert "replicas" not in of_kind(objects, "Deployment")[0]["spec"]


def test_rays_head_has_what_keeps_it_from_calling_out():
    objects = build("overlays/sharded")
    maps, head = of_kind(objects, "ConfigMap"), pod_templates(objects)[1]["spec"]
    [container] = head["containers"]
    variables = named(maps, container["envFrom"][0]["configMapRef"]["name"])["data"]
    assert (variables["RAY_USAGE_STATS_ENABLED"], variables["RAY_USAGE_STATS_REPORT_URL"]) == ("0", "")
    mounts = {mount["mountPath"]: mount for mount in container["volumeMounts"]}
    mount = mounts[f"{variables['HOME']}/ray_bootstrap_config.yaml"]
    files = named(maps, named(head["volumes"], mount["name"])["configMap"]["name"])["data"]
    assert files[mount["subPath"]] == "{}"
