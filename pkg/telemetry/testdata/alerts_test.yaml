# For promtool test rules. Its clock starts at 0.
rule_files: [../../../configs/monitoring/alerts.yaml]
tests:
  - name: a healthy route with retries waiting and a short retention is quiet
    interval: 1m
    input_series:
      - {series: 'reprise_status_up{topic="t", group="g"}', values: 1x30}
      - {series: 'reprise_status_next_due_timestamp_seconds{topic="t", group="g", stage="t-retry-0"}', values: -5+60x30}
      - {series: 'reprise_status_oldest_record_timestamp_seconds{topic="t", group="g", stage="t"}', values: -5+60x30}
      - {series: 'reprise_status_expiry_timestamp_seconds{topic="t", group="g", stage="t"}', values: 3595+60x30}
      - {series: 'reprise_status_problems{topic="t", group="g", kind="unread"}', values: 0x30}
      - {series: 'reprise_flow{topic="t", group="g", state="flowing"}', values: 1x30}
      - {series: 'reprise_flow{topic="t", group="g", state="holding"}', values: 0x30}
      - {series: 'reprise_dead_letters_total{topic="t", group="g", reason="exhausted"}', values: 7x30}
      - {series: 'reprise_expired_records_total{topic="t", group="g", stage="t"}', values: 0x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: a route with every fault raises every alert but the one for no status
    interval: 1m
    input_series:
      - {series: 'reprise_status_up{topic="t", group="g"}', values: 1x70}
      - {series: 'reprise_status_next_due_timestamp_seconds{topic="t", group="g", stage="t-retry-0"}', values: 0x70}
      - {series: 'reprise_status_problems{topic="t", group="g", kind="unread"}', values: 1x70}
      - {series: 'reprise_status_problems{topic="t", group="g", kind="behind"}', values: 1x70}
      - {series: 'reprise_status_problems{topic="t", group="g", kind="missing"}', values: 1x70}
      - {series: 'reprise_status_oldest_dead_letter_timestamp_seconds{topic="t", group="g"}', values: -90000x70}
      - {series: 'reprise_status_expiry_timestamp_seconds{topic="t", group="g", stage="t.DLT"}', values: 9000x70}
      - {series: 'reprise_retry_lateness_seconds_bucket{topic="t", group="g", stage="t-retry-0", le="60"}', values: 0x70}
      - {series: 'reprise_retry_lateness_seconds_bucket{topic="t", group="g", stage="t-retry-0", le="300"}', values: 0+9x70}
      - {series: 'reprise_retry_lateness_seconds_bucket{topic="t", group="g", stage="t-retry-0", le="+Inf"}', values: 0+9x70}
      - {series: 'reprise_problems{topic="t", group="g", kind="forward"}', values: 1x70}
      - {series: 'reprise_problems{topic="t", group="g", kind="dependency"}', values: 1x70}
      - {series: 'reprise_flow{topic="t", group="g", state="holding"}', values: 1x70}
      - {series: 'reprise_flow{topic="t", group="g", state="paused"}', values: 1x70}
      - {series: 'reprise_forward_errors_total{topic="t", group="g"}', values: 0+1x70}
      - {series: 'reprise_dead_letters_total{topic="t", group="g", reason="exhausted"}', values: 0+1x70}
      - {series: 'reprise_oldest_blocked_key_timestamp_seconds{topic="t", group="g"}', values: 0x70}
      - {series: 'reprise_expired_records_total{topic="t", group="g", stage="t"}', values: _x60 5x10}
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples: [{labels: '{}', value: 14}]

  - name: an exporter that is gone is not silence
    interval: 1m
    alert_rule_test:
      - alertname: RepriseStatusUnknown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The status of every route is unknown, so the alerts from the brokers cannot fire
              runbook_url: https://github.com/reprise-kafka/reprise/blob/main/docs/runbook.md#reprisestatusunknown
