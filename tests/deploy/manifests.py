"""The manifests as kustomize builds them."""

import functools
import os
import subprocess
import tempfile
from pathlib import Path

import yaml

from tests.programs import ROOT

KUBERNETES = ROOT / "deploy" / "kubernetes"
TARGETS = ("base", "overlays/replicated", "overlays/sharded")


@functools.cache
def build(target, *components, settings=()):
    """As an operator would: from a kustomization of their own."""
    with tempfile.TemporaryDirectory() as folder:
        own = {
            "namespace": "vicinal",
            "configMapGenerator": [
                {"name": "vicinal-settings", "behavior": "merge", "literals": list(settings)}
            ],
            "resources": [os.path.relpath(KUBERNETES / target, folder)],
            "components": [os.path.relpath(KUBERNETES / "components" / each, folder) for each in components],
        }
        Path(folder, "kustomization.yaml").write_text(yaml.safe_dump(own))
        return list(yaml.safe_load_all(subprocess.check_output(["kubectl", "kustomize", folder])))


def of_kind(objects, kind):
    return [each for each in objects if each["kind"] == kind]


def named(items, name):
    [found] = [each for each in items if each.get("metadata", each)["name"] == name]
    return found


def server_template(objects):
    return named(of_kind(objects, "Deployment"), "vicinal")["spec"]["template"]


def pod_templates(objects):
    templates = [server_template(objects)]
    for cluster in of_kind(objects, "RayCluster"):
        groups = [cluster["spec"]["headGroupSpec"], *cluster["spec"]["workerGroupSpecs"]]
        templates += [group["template"] for group in groups]
    return templates


def quantity(text):
    """The forms that our manifests use."""
    return int(text.removesuffix("Gi")) * (2**30 if text.endswith("Gi") else 1)
