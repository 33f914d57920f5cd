# One front server, with its shards on a KubeRay cluster and its store in a bucket.
# The image needs the extra [ray], and the Secret vicinal-ray holds Ray's token as auth_token.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: vicinal
resources:
  - ../../base
  - ray-cluster.yaml
  - network-policy.yaml
components:
  - ../../components/s3
configMapGenerator:
  - name: vicinal-settings
    behavior: merge
    literals:
      - VICINAL_RAY=vicinal-ray-head-svc:6379
      - RAY_AUTH_MODE=token
      - RAY_USAGE_STATS_ENABLED=0
      - RAY_USAGE_STATS_REPORT_URL= # A head would otherwise post one report, to say that they are off.
      - HOME=/tmp
  # A head asks cloud metadata addresses unless it finds this file in its home.
  - name: vicinal-ray-home
    literals:
      - ray_bootstrap_config.yaml={}
    options:
      disableNameSuffixHash: true
patches:
  - path: deployment.yaml
configurations:
  - name-references.yaml
