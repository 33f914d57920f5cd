# For `promtool test rules`. Each alert is seen to stay quiet, and then to fire.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: down only when every server is
    interval: 1m
    input_series:
      - {series: 'up{job="vicinal", namespace="n", instance="a"}', values: 0x30}
      - {series: 'up{job="vicinal", namespace="n", instance="b"}', values: 1x10 0x20}
    alert_rule_test:
      - {alertname: VicinalDown, eval_time: 14m}
      - alertname: VicinalDown
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n"}
            exp_annotations: &down {summary: No server answers Prometheus.}

  - name: down when no pod is left to scrape
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x10}
    alert_rule_test:
      - alertname: VicinalDown
        eval_time: 6m
        exp_alerts:
          - {exp_labels: {severity: critical, job: vicinal}, exp_annotations: *down}

  - name: calls
    interval: 1m
    input_series:
      - {series: 'grpc_server_handled_total{job="vicinal", grpc_code="OK"}', values: 0+600x60}
      - {series: 'grpc_server_handled_total{job="vicinal", grpc_code="NotFound"}', values: 0+400x60}
      - {series: 'grpc_server_handled_total{job="vicinal", grpc_code="Internal"}', values: 0x20 1x40}
      - {series: 'grpc_server_handled_total{job="vicinal", grpc_code="Unavailable"}', values: 0+40x20 900+100x40}
      - series: grpc_server_handling_seconds_bucket{job="vicinal", grpc_method="Query", le="1"}
        values: 0+100x20 2090+90x40
      - series: grpc_server_handling_seconds_bucket{job="vicinal", grpc_method="Query", le="2.5"}
        values: 0+100x60
      - series: grpc_server_handling_seconds_bucket{job="vicinal", grpc_method="Query", le="+Inf"}
        values: 0+100x60
      - series: grpc_server_handling_seconds_bucket{job="vicinal", grpc_method="Cluster", le="2.5"}
        values: 0+100x60
      - series: grpc_server_handling_seconds_bucket{job="vicinal", grpc_method="Cluster", le="+Inf"}
        values: 0+100x60
    alert_rule_test:
      - {alertname: VicinalFaults, eval_time: 20m}
      - {alertname: VicinalRefusingCalls, eval_time: 20m}
      - {alertname: VicinalSlowQueries, eval_time: 20m}
      - alertname: VicinalFaults
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Calls failed through a fault in the server.}
      - {alertname: VicinalFaults, eval_time: 35m}
      - alertname: VicinalRefusingCalls
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: More than 5% of calls meet overload, or a store or model that is unavailable.
      - alertname: VicinalSlowQueries
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: More than 1% of unary queries and predictions take over a second.}

  - name: one server's state, with a spike that passes
    interval: 1m
    input_series:
      - {series: 'vicinal_models_unavailable{job="vicinal"}', values: 0x17 1x2 0x19 1x40}
      - {series: 'vicinal_calls{job="vicinal"}', values: 3x17 256x2 3x19 250x40}
      - {series: 'vicinal_calls_limit{job="vicinal"}', values: 256x80}
      - {series: 'vicinal_replica_lag_seconds{job="vicinal"}', values: 0.2x17 90x2 0.2x19 60+60x40}
      - {series: 'vicinal_memory_held_bytes{job="vicinal"}', values: 25x17 90x2 25x19 90x40}
      - {series: 'vicinal_memory_capacity_bytes{job="vicinal"}', values: 100x80}
    alert_rule_test:
      - {alertname: VicinalModelUnavailable, eval_time: 20m}
      - {alertname: VicinalQueueNearlyFull, eval_time: 20m}
      - {alertname: VicinalReplicaLagging, eval_time: 20m}
      - {alertname: VicinalMemoryNearlyFull, eval_time: 20m}
      - {alertname: VicinalNoRoomToReplace, eval_time: 40m}
      - alertname: VicinalModelUnavailable
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: critical, job: vicinal}
            exp_annotations: {summary: A server cannot load one of its models.}
      - alertname: VicinalQueueNearlyFull
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, job: vicinal}
            exp_annotations: {summary: "A server is close to --max-calls, past which it refuses calls."}
      - alertname: VicinalReplicaLagging
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, job: vicinal}
            exp_annotations: {summary: A server has not caught up with its store for over 30 seconds.}
      - alertname: VicinalMemoryNearlyFull
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, job: vicinal}
            exp_annotations: {summary: "The models take nearly all the memory, so writes will soon be refused."}
      - alertname: VicinalNoRoomToReplace
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: info, job: vicinal}
            exp_annotations: {summary: The models take so much memory that replacing a large one may be refused.}
