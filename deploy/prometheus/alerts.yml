# docs/runbook.md says what to do about each.
groups:
- name: vitrify
  rules:
  - alert: VitrifyDown
    expr: up{job="vitrify"} == 0
    for: 1m
    labels:
      severity: critical
    annotations:
      summary: An instance does not answer.
  - alert: VitrifyDatabaseDown
    expr: vitrify_database_up == 0
    for: 1m
    labels:
      severity: critical
    annotations:
      summary: The database does not answer.
  - alert: VitrifyNoWorkers
    expr: vitrify_workers_ready == 0
    for: 2m
    labels:
      severity: critical
    annotations:
      summary: No worker can take requests.
  - alert: VitrifyRequestsFailing
    expr: sum(rate(vitrify_http_requests_total{route=~"/v1/.*",status=~"5.."}[5m])) / sum(rate(vitrify_http_requests_total{route=~"/v1/.*"}[5m]))
      > 0.05
    for: 5m
    labels:
      severity: critical
    annotations:
      summary: Over 5% of requests get a 5xx.
  - alert: VitrifySolvesSlow
    expr: histogram_quantile(0.95, sum by (le) (rate(vitrify_solve_duration_seconds_bucket{engine=~"gekko|sqp"}[10m])))
      > 2.5
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: Solves with gekko or sqp take over 2.5 s.
  - alert: VitrifyQueueFilling
    expr: vitrify_queue_depth / vitrify_queue_limit > 0.5
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: The queue is over half full.
  - alert: VitrifyWorkersRestarting
    expr: increase(vitrify_worker_restarts_total[15m]) > 3
    labels:
      severity: warning
    annotations:
      summary: Workers keep dying or hanging.
  - alert: VitrifyEnginesDisagree
    expr: sum(increase(vitrify_engine_comparisons_total{verdict="disagreed"}[1h])) > 3 and sum(increase(vitrify_engine_comparisons_total{verdict="disagreed"}[1h]))
      > 0.05 * sum(increase(vitrify_engine_comparisons_total[1h]))
    labels:
      severity: warning
    annotations:
      summary: Engines differ on over 5% of feeds.
  - alert: VitrifyEngineFallingBack
    expr: sum by (engine) (increase(vitrify_engine_fallbacks_total[1h])) > 3 and sum by (engine)
      (increase(vitrify_engine_fallbacks_total[1h])) > 0.05 * sum by (engine) (increase(vitrify_solve_duration_seconds_count[1h]))
    labels:
      severity: warning
    annotations:
      summary: Another engine answers over 5% of the requests to this one.
  - alert: VitrifyJobFailed
    expr: max by (kind) (delta(vitrify_jobs{state="failed"}[30m])) > 0
    labels:
      severity: warning
    annotations:
      summary: A job has failed.
  - alert: VitrifyDrift
    expr: max by (plant, property, model, cause) (vitrify_drift_alarm_widening_ratio)
    labels:
      severity: critical
    annotations:
      summary: Measurements show that the intervals of a model did not hold.
      description: The intervals of {{ $labels.model }} are {{ printf "%.3g" $value }} times as wide
        as trained, so feeds may have no recipe.
  - alert: VitrifyCoverageLow
    expr: max by (plant, property) (vitrify_promised_coverage_ratio - vitrify_coverage_ratio
      > 0.15 and vitrify_measurements >= 50)
    labels:
      severity: warning
    annotations:
      summary: Coverage is over 15 points short of its promise.
