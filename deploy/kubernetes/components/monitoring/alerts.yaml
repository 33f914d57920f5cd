# `spec` is a plain Prometheus rule file. docs/monitoring.md says what to do about each alert.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: vicinal
spec:
  groups:
    - name: vicinal
      rules:
        - alert: VicinalDown
          expr: max by (namespace) (up{job="vicinal"}) == 0 or absent(up{job="vicinal"})
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No server answers Prometheus.
        - alert: VicinalModelUnavailable
          expr: vicinal_models_unavailable{job="vicinal"} > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: A server cannot load one of its models.
        - alert: VicinalFaults
          expr: |
            sum by (namespace) (increase(grpc_server_handled_total{job="vicinal", grpc_code="Internal"}[10m])) > 0
          labels: {severity: warning}
          annotations:
            summary: Calls failed through a fault in the server.
        - alert: VicinalRefusingCalls
          expr: |
            sum by (namespace) (rate(grpc_server_handled_total{job="vicinal", grpc_code="Unavailable"}[5m]))
              / sum by (namespace) (rate(grpc_server_handled_total{job="vicinal"}[5m])) > 0.05
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: More than 5% of calls meet overload, or a store or model that is unavailable.
        - alert: VicinalSlowQueries
          expr: |
            histogram_quantile(0.99, sum by (namespace, le) (
              rate(grpc_server_handling_seconds_bucket{job="vicinal", grpc_method=~"Query|Predict"}[5m])
            )) > 1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: More than 1% of unary queries and predictions take over a second.
        - alert: VicinalQueueNearlyFull
          expr: avg_over_time(vicinal_calls{job="vicinal"}[5m]) / vicinal_calls_limit > 0.75
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: A server is close to --max-calls, past which it refuses calls.
        - alert: VicinalReplicaLagging
          expr: vicinal_replica_lag_seconds{job="vicinal"} > 30
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: A server has not caught up with its store for over 30 seconds.
        - alert: VicinalNoRoomToReplace
          expr: vicinal_memory_held_bytes{job="vicinal"} / vicinal_memory_capacity_bytes > 0.3
          for: 30m
          labels: {severity: info}
          annotations:
            summary: The models take so much memory that replacing a large one may be refused.
        - alert: VicinalMemoryNearlyFull
          expr: vicinal_memory_held_bytes{job="vicinal"} / vicinal_memory_capacity_bytes > 0.85
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: The models take nearly all the memory, so writes will soon be refused.
