# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a quiet, healthy instance raises nothing
    interval: 1m
    input_series:
      - {series: 'turnfold_ready{job="turnfold"}', values: 1+0x30}
      - {series: 'turnfold_events_total{job="turnfold",type="window"}', values: 0+60x30}
      - {series: 'turnfold_events_total{job="turnfold",type="reply"}', values: 0+60x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 25m, exp_samples: []}
  - name: windows without any answer, and then no instance
    interval: 1m
    input_series:
      - {series: 'turnfold_ready{job="turnfold"}', values: 1+0x15}
      - {series: 'turnfold_events_total{job="turnfold",type="window"}', values: 0+60x15}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: [{labels: '{alertname="TurnfoldWindowsUnanswered"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{alertname="TurnfoldDown"}', value: 1}]
  - name: no worker, a stream near its cap, a refused file, and a first loss
    interval: 1m
    input_series:
      - {series: 'turnfold_ready{job="turnfold"}', values: 1+0x120}
      - {series: 'turnfold_no_worker{job="turnfold"}', values: 1+0x20 0+0x100}
      - {series: 'turnfold_stream_fill_ratio{job="turnfold",stream="TURNFOLD_OUT"}', values: 0.9+0x20 0.1+0x100}
      - {series: 'turnfold_config_reload_failed{job="turnfold"}', values: 1+0x20 0+0x100}
      - {series: 'turnfold_losses_total{job="turnfold",stream="journal"}', values: _x10 1+0x110}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="TurnfoldNoWorker"}', value: 1}
          - {labels: '{alertname="TurnfoldStreamNearlyFull"}', value: 1}
          - {labels: '{alertname="TurnfoldReloadFailed"}', value: 1}
          - {labels: '{alertname="TurnfoldDataLost"}', value: 1}
      - {expr: ALERTS, eval_time: 100m, exp_samples: []}
