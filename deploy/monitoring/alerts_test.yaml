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
