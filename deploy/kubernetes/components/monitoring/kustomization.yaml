# For the Prometheus Operator, with Prometheus in the namespace `monitoring`, and Grafana's dashboard sidecar.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - pod-monitor.yaml
  - alerts.yaml
  - network-policy.yaml
configMapGenerator:
  - name: vicinal-dashboard
    files:
      - vicinal.json=dashboard.json
    options:
      disableNameSuffixHash: true
      labels:
        grafana_dashboard: "1"
