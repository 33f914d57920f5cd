# Three to ten servers on one bucket. Each holds every model, and takes reads and writes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: vicinal
resources:
  - ../../base
  - autoscaler.yaml
  - disruption-budget.yaml
  - headless-service.yaml
components:
  - ../../components/s3
patches:
  - path: deployment.yaml
