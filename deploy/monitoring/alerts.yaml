# Prometheus alert rules. They expect the instances under the job "turnfold".
groups:
  - name: turnfold
    rules:
      - alert: TurnfoldDown
        expr: absent(turnfold_ready{job="turnfold"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No instance is working. Commands wait in the inbox until it is full.
      - alert: TurnfoldInstanceNotReady
        expr: turnfold_ready == 0 or up{job="turnfold"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not working. Its /readyz says what it waits for."
      - alert: TurnfoldBacklog
        expr: sum by (job) (turnfold_lag_commands) > 5000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Commands arrive faster than they are folded. Add CPU or instances.
      - alert: TurnfoldSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(turnfold_latency_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One command in a hundred takes over a second. Check the brokers' disks and the remote embedder.
      - alert: TurnfoldWindowsUnanswered
        expr: |
          sum by (job) (increase(turnfold_events_total{type="window"}[5m])) > 10
          unless sum by (job) (increase(turnfold_events_total{type=~"reply|failed|tool-authorized|tool-denied|approval-requested|handoff"}[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Windows go out and nothing comes back. Check that a worker runs and that its token is valid.
      - alert: TurnfoldNoWorker
        expr: min by (job) (turnfold_no_worker) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Windows wait and no worker asks for any. Start one.
      - alert: TurnfoldModelFailing
        expr: |
          sum by (job) (rate(turnfold_events_total{type="failed"}[10m]))
          / sum by (job) (rate(turnfold_events_total{type="window"}[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of windows end in a failed event. See why with "turnfold tail --type failed".
      - alert: TurnfoldCommandsRejected
        expr: |
          sum by (job) (rate(turnfold_rejections_total{code!~"superseded|already-answered"}[10m]))
          / sum by (job) (rate(turnfold_commands_total[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of commands are rejected. See why with "turnfold tail --type rejected".
      - alert: TurnfoldPartitionsFlapping
        expr: increase(turnfold_partition_interruptions_total[15m]) > 20
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps losing partitions. Check its log and its link to NATS."
      - alert: TurnfoldUserQuarantined
        expr: increase(turnfold_users_set_aside_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "A user's data could not be read or folded. The log of {{ $labels.instance }} has the cause."
      - alert: TurnfoldDataLost
        # A stream's counter does not exist before its first loss, which increase() alone would miss.
        expr: increase(turnfold_losses_total[1h]) > 0 or (turnfold_losses_total unless turnfold_losses_total offset 1h)
        labels: {severity: critical}
        annotations:
          summary: "Data of the {{ $labels.stream }} stream was lost. The log of {{ $labels.instance }} says which."
      - alert: TurnfoldStreamNearlyFull
        expr: max by (job, stream) (turnfold_stream_fill_ratio) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }} is over 80% of its cap. \"turnfold doctor\" says how to make room."
      - alert: TurnfoldReloadFailed
        expr: turnfold_config_reload_failed == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its configuration file, and may not start with it. Its log names the line."
      - alert: TurnfoldIssuerKeysUnavailable
        expr: sum by (job) (turnfold_users_held) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Commands wait because an issuer's keys cannot be fetched. Check its jwksUrl.
      - alert: TurnfoldEmbedderFailing
        expr: sum by (job) (rate(turnfold_embedder_failures_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Turns go on without vectors, so topic changes are missed. Check the remote embedder.
