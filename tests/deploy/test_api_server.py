"""The manifests, applied to a real kube-apiserver. There is no kubelet, so pods are admitted but not run."""

import copy
import json
import subprocess

import pytest
import trustme
import yaml

from tests.deploy.manifests import KUBERNETES, TARGETS, build, pod_templates, server_template
from tests.docs.reader import follow
from tests.programs import eventually, running

pytestmark = [pytest.mark.needs("kube-apiserver", "etcd", "kubectl"), pytest.mark.loopback_only]

OPERATORS_KINDS = {
    "rayclusters.ray.io": "RayCluster",
    "podmonitors.monitoring.coreos.com": "PodMonitor",
    "prometheusrules.monitoring.coreos.com": "PrometheusRule",
}
KUBECONFIG = """
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", certificate-authority: ca.pem}}]
users: [{name: test, user: {token: test-token}}]
"""


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("cluster"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    (folder / "tokens.csv").write_text("test-token,tester,1,system:masters\n")
    (folder / "config").write_text(KUBECONFIG)
    server = [
        "kube-apiserver",
        "--etcd-servers=http://127.0.0.1:2379",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.96.0.0/16",
        "--authorization-mode=RBAC",
        "--token-auth-file=tokens.csv",
        "--tls-cert-file=server.pem",
        "--tls-private-key-file=server.pem",
        "--service-account-issuer=https://127.0.0.1",
        "--service-account-key-file=server.pem",
        "--service-account-signing-key-file=server.pem",
        "--disable-admission-plugins=ServiceAccount",  # No controller is there to make the default account.
    ]
    client = ["kubectl", "--kubeconfig=config", "--cache-dir=cache", "--warnings-as-errors"]

    def run(*arguments, objects=(), check=True):
        text = yaml.safe_dump_all(objects)
        done = subprocess.run([*client, *arguments], input=text, cwd=folder, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stderr
        return done

    with (
        running("etcd", log=folder / "etcd.log", cwd=folder),
        running(*server, log=folder / "server.log", cwd=folder) as process,
    ):
        eventually(lambda: run("get", "--raw=/readyz", check=False).returncode == 0, process=process)
        run("create", "-f-", objects=[stand_in(*each) for each in OPERATORS_KINDS.items()])
        eventually(lambda: run("get", ",".join(OPERATORS_KINDS), check=False).returncode == 0)
        run("apply", "-k", KUBERNETES / "base")
        run.config = folder / "config"
        yield run


def stand_in(name, kind):
    """An operator's kind, without its schema."""
    plural, _, group = name.partition(".")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": name},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"plural": plural, "kind": kind},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


def pod(template):
    metadata = template["metadata"] | {"generateName": "vicinal-", "namespace": "vicinal"}
    return template | {"apiVersion": "v1", "kind": "Pod", "metadata": metadata}


@pytest.mark.parametrize("components", [(), ("tls", "monitoring")], ids=["alone", "with components"])
@pytest.mark.parametrize("target", TARGETS)
def test_it_applies_without_a_warning_and_its_pods_are_admitted(kubectl, target, components):
    objects = build(target, *components)
    applied = kubectl("apply", "--validate=strict", "-f-", "-oname", objects=objects)
    assert len(applied.stdout.split()) == len(objects)
    for template in pod_templates(objects):
        created = kubectl("create", "--validate=strict", "-f-", "-ojson", objects=[pod(template)])
        assert json.loads(created.stdout)["status"]["phase"] == "Pending"


def test_the_namespace_refuses_a_pod_that_is_less_restricted(kubectl):
    template = copy.deepcopy(server_template(build("base")))
    del template["spec"]["containers"][0]["securityContext"]["capabilities"]
    refused = kubectl("create", "-f-", objects=[pod(template)], check=False)
    assert 'is forbidden: violates PodSecurity "restricted' in refused.stderr


def test_a_misspelled_field_would_be_caught(kubectl):
    template = copy.deepcopy(server_template(build("base")))
    template["spec"]["enableServiceLink"] = False
    refused = kubectl("create", "--validate=strict", "-f-", objects=[pod(template)], check=False)
    assert "unknown field" in refused.stderr


@pytest.mark.needs("node", "npm", "openssl", made=["examples/node/node_modules"])
def test_the_manual(kubectl, tmp_path):
    kubectl("create", "namespace", "my-app")
    follow("deploy.md", tmp_path, KUBECONFIG=str(kubectl.config))
    secrets = kubectl("-n", "vicinal", "get", "secrets", "-oname").stdout.split()
    assert secrets == ["secret/vicinal-ray", "secret/vicinal-s3", "secret/vicinal-token"]
