apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: vicinal
spec:
  jobLabel: app.kubernetes.io/name # The alerts expect job="vicinal".
  selector:
    matchLabels:
      app.kubernetes.io/name: vicinal
  podMetricsEndpoints:
    - {port: admin, path: /metrics, interval: 15s}
