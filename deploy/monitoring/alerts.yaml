groups:
  - name: gistline
    rules:
      - alert: GistlineDown
        expr: up{job=~"gistline-.*"} == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.job }} does not answer."}
      - alert: GistlineUnhealthy
        expr: gistline_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The stream is stuck. `gistline status` says why."}
      - alert: GistlineLostRecords
        expr: increase(gistline_rejects_total{reason="records lost"}[1h]) > 0
        labels: {severity: critical}
        annotations: {summary: "Kafka dropped records before they were read. The rejects name them."}
      - alert: GistlineFallingBehind
        expr: sum(gistline_lag_records) > 100000
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The stream is {{ $value }} records behind."}
      - alert: GistlineStaleSummaries
        expr: gistline_staleness_seconds{task="threads"} > 120
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Summaries are late. The model server may be too small."}
      - alert: GistlineManyRejects
        expr: sum(rate(gistline_rejects_total[15m])) > 0.01 * sum(rate(gistline_events_total[15m]))
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Over 1% of records are rejected. `gistline export rejects` says why."}
      - alert: GistlineDeletedTextKept
        expr: gistline_unpurged_seconds > 7200
        labels: {severity: warning}
        annotations: {summary: "Deleted text has waited over two hours for its purge."}
      - alert: GistlineRefitFailed
        expr: gistline_refit_outcome{outcome=~"failed|rolled_back"} == 1
        labels: {severity: warning}
        annotations: {summary: "The last refit of {{ $labels.task }} ended as {{ $labels.outcome }}."}
      - alert: GistlineRefitOverdue
        expr: time() - gistline_refit_finished_timestamp_seconds > 8 * 86400
        labels: {severity: warning}
        annotations: {summary: "No refit of {{ $labels.task }} has ended for eight days."}
