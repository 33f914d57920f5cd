# One server, with its models on a volume. It starts once the Secret vicinal-token exists.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: vicinal
resources:
  - namespace.yaml
  - volume.yaml
  - deployment.yaml
  - service.yaml
  - network-policy.yaml
configMapGenerator:
  # Any flag of `vicinal serve` can go here. A change restarts the pods.
  - name: vicinal-settings
    literals:
      - VICINAL_ALLOW_PLAINTEXT=true
