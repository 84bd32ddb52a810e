# For `promtool test rules`. Each alert is silent at 30 minutes, and fires at 60.
rule_files:
- ../../deploy/prometheus/alerts.yml
tests:
- interval: 1m
  input_series:
  - series: up{job="vitrify"}
    values: 1x30 0x30
  alert_rule_test:
  - eval_time: 30m
    alertname: VitrifyDown
  - eval_time: 60m
    alertname: VitrifyDown
    exp_alerts:
    - exp_labels:
        job: vitrify
        severity: critical
      exp_annotations:
        summary: An instance does not answer.
- interval: 1m
  input_series:
  - series: vitrify_database_up
    values: 1x30 0x30
  alert_rule_test:
  - eval_time: 30m
    alertname: VitrifyDatabaseDown
  - eval_time: 60m
    alertname: VitrifyDatabaseDown
    exp_alerts:
    - exp_labels:
        severity: critical
      exp_annotations:
        summary: The database does not answer.
- interval: 1m
  input_series:
  - series: vitrify_workers_ready
    values: 1x30 0x30
  alert_rule_test:
  - eval_time: 30m
    alertname: VitrifyNoWorkers
  - eval_time: 60m
    alertname: VitrifyNoWorkers
    exp_alerts:
    - exp_labels:
        severity: critical
      exp_annotations:
        summary: No worker can take requests.
- interval: 1m
  input_series:
  - series: vitrify_http_requests_total{route="/v1/optimize",status="200"}
    values: 0+100x60
  - series: vitrify_http_requests_total{route="/v1/optimize",status="503"}
    values: 0+1x30 50+20x30
  alert_rule_test:
  - eval_time: 30m
    alertname: VitrifyRequestsFailing
  - eval_time: 60m
    alertname: VitrifyRequestsFailing
    exp_alerts:
    - exp_labels:
        severity: critical
      exp_annotations:
        summary: Over 5% of requests get a 5xx.
- interval: 1m
  input_series:
  - series: vitrify_solve_duration_seconds_bucket{engine="gekko",le="2.5"}
    values: 0+10x30 301+1x30
  - series: vitrify_solve_duration_seconds_bucket{engine="gekko",le="10.0"}
    values: 0+10x60
  - series: vitrify_solve_duration_seconds_bucket{engine="gekko",le="+Inf"}
    values: 0+10x60
  alert_rule_test:
  - eval_time: 30m
    alertname: VitrifySolvesSlow
  - eval_time: 60m
    alertname: VitrifySolvesSlow
    exp_alerts:
    - exp_labels:
        severity: warning
      exp_annotations:
        summary: Solves with gekko or sqp take over 2.5 s.
- interval: 1m
  input_series:
  - series: vitrify_queue_depth
    values: 3x30 30x30
  - series: vitrify_queue_limit
    values: 32x60
  alert_rule_test:
  - eval_time: 30m
    alertname: VitrifyQueueFilling
  - eval_time: 60m
    alertname: VitrifyQueueFilling
    exp_alerts:
    - exp_labels:
        severity: warning
      exp_annotations:
        summary: The queue is over half full.
- interval: 1m
  input_series:
  - series: vitrify_worker_restarts_total
    values: 0x20 1x9 2+1x30
  alert_rule_test:
  - eval_time: 30m
    alertname: VitrifyWorkersRestarting
  - eval_time: 60m
    alertname: VitrifyWorkersRestarting
    exp_alerts:
    - exp_labels:
        severity: warning
      exp_annotations:
        summary: Workers keep dying or hanging.
- interval: 1m
  input_series:
  - series: vitrify_engine_comparisons_total{verdict="agreed"}
    values: 0+100x60
  - series: vitrify_engine_comparisons_total{verdict="disagreed"}
    values: 0+1x30 60+30x30
  alert_rule_test:
  - eval_time: 30m
    alertname: VitrifyEnginesDisagree
  - eval_time: 60m
    alertname: VitrifyEnginesDisagree
    exp_alerts:
    - exp_labels:
        severity: warning
      exp_annotations:
        summary: Engines differ on over 5% of feeds.
- interval: 1m
  input_series:
  - series: vitrify_solve_duration_seconds_count{engine="gekko"}
    values: 0+100x60
  - series: vitrify_engine_fallbacks_total{engine="gekko"}
    values: 0+1x30 60+30x30
  alert_rule_test:
  - eval_time: 30m
    alertname: VitrifyEngineFallingBack
  - eval_time: 60m
    alertname: VitrifyEngineFallingBack
    exp_alerts:
    - exp_labels:
        engine: gekko
        severity: warning
      exp_annotations:
        summary: Another engine answers over 5% of the requests to this one.
- interval: 1m
  input_series:
  - series: vitrify_jobs{kind="batch",state="failed"}
    values: 2x40 3x20
  alert_rule_test:
  - eval_time: 30m
    alertname: VitrifyJobFailed
  - eval_time: 60m
    alertname: VitrifyJobFailed
    exp_alerts:
    - exp_labels:
        kind: batch
        severity: warning
      exp_annotations:
        summary: A job has failed.
- interval: 1m
  input_series:
  - series: vitrify_drift_alarm_widening_ratio{plant="a",property="pct",model="m",cause="too_high"}
    values: _x31 9.254x30 stale
  alert_rule_test:
  - eval_time: 63m
    alertname: VitrifyDrift
  - eval_time: 30m
    alertname: VitrifyDrift
  - eval_time: 60m
    alertname: VitrifyDrift
    exp_alerts:
    - exp_labels:
        plant: a
        property: pct
        model: m
        cause: too_high
        severity: critical
      exp_annotations:
        summary: Measurements show that the intervals of a model did not hold.
        description: The intervals of m are 9.25 times as wide as trained, so feeds may have no recipe.
- interval: 1m
  input_series:
  - series: vitrify_promised_coverage_ratio{plant="a",property="pct"}
    values: 0.9x60
  - series: vitrify_coverage_ratio{plant="a",property="pct"}
    values: 0.7x60
  - series: vitrify_measurements{plant="a",property="pct"}
    values: 0+1x60
  alert_rule_test:
  - eval_time: 30m
    alertname: VitrifyCoverageLow
  - eval_time: 60m
    alertname: VitrifyCoverageLow
    exp_alerts:
    - exp_labels:
        plant: a
        property: pct
        severity: warning
      exp_annotations:
        summary: Coverage is over 15 points short of its promise.
