# Prometheus alert rules. docs/runbook.md has a section for each.
groups:
  # These need the gauges that are read from the brokers, and fire even if every worker is dead.
  - name: reprise-from-brokers
    rules:
      - alert: RepriseRetriesOverdue
        expr: time() - min by (topic, group, stage) (reprise_status_next_due_timestamp_seconds) > 60
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'A retry in {{ $labels.stage }} (group {{ $labels.group }}) has been due for {{ $value | humanizeDuration }}'
          runbook_url: https://github.com/reprise-kafka/reprise/blob/main/docs/runbook.md#repriseretriesoverdue

      - alert: RepriseRecordsUnread
        expr: max by (topic, group) (reprise_status_problems{kind="unread"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'Records of {{ $labels.topic }} (group {{ $labels.group }}) wait, and no live group reads them'
          runbook_url: https://github.com/reprise-kafka/reprise/blob/main/docs/runbook.md#repriserecordsunread

      - alert: RepriseMainTopicBehind
        expr: max by (topic, group) (reprise_status_problems{kind="behind"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.topic }} (group {{ $labels.group }}) is over five minutes behind'
          runbook_url: https://github.com/reprise-kafka/reprise/blob/main/docs/runbook.md#reprisemaintopicbehind

      - alert: RepriseTopicMissing
        expr: max by (topic, group) (reprise_status_problems{kind="missing"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'A topic of {{ $labels.topic }} (group {{ $labels.group }}) does not exist'
          runbook_url: https://github.com/reprise-kafka/reprise/blob/main/docs/runbook.md#reprisetopicmissing

      - alert: RepriseDeadLettersOpen
        expr: time() - min by (topic, group) (reprise_status_oldest_dead_letter_timestamp_seconds) > 86400
        labels: {severity: warning}
        annotations:
          summary: 'A dead letter of {{ $labels.topic }} (group {{ $labels.group }}) has been open for {{ $value | humanizeDuration }}'
          runbook_url: https://github.com/reprise-kafka/reprise/blob/main/docs/runbook.md#reprisedeadlettersopen

      - alert: RepriseRecordsExpiring
        # Less than a day is left, and less than half of the retention.
        expr: |
          min by (topic, group, stage) (reprise_status_expiry_timestamp_seconds) - time() < 86400
          unless
            time() - min by (topic, group, stage) (reprise_status_oldest_record_timestamp_seconds)
            < min by (topic, group, stage) (reprise_status_expiry_timestamp_seconds) - time()
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'Retention may delete unfinished records of {{ $labels.stage }} (group {{ $labels.group }}) in {{ $value | humanizeDuration }}'
          runbook_url: https://github.com/reprise-kafka/reprise/blob/main/docs/runbook.md#repriserecordsexpiring

      - alert: RepriseStatusUnknown
        expr: max by (topic, group) (reprise_status_up) == 0 or absent(reprise_status_up)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'The status of {{ or $labels.topic "every route" }} is unknown, so the alerts from the brokers cannot fire'
          runbook_url: https://github.com/reprise-kafka/reprise/blob/main/docs/runbook.md#reprisestatusunknown

  - name: reprise-from-workers
    rules:
      - alert: RepriseRetriesLate
        expr: histogram_quantile(0.99, sum by (topic, group, stage, le) (rate(reprise_retry_lateness_seconds_bucket[5m]))) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'Retries in {{ $labels.stage }} (group {{ $labels.group }}) run up to {{ $value | humanizeDuration }} late'
          runbook_url: https://github.com/reprise-kafka/reprise/blob/main/docs/runbook.md#repriseretrieslate

      - alert: ReprisePartitionStuck
        expr: sum by (topic, group, kind) (reprise_problems{kind!="dependency"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.topic }} (group {{ $labels.group }}) has a {{ $labels.kind }} problem that keeps records from moving'
          runbook_url: https://github.com/reprise-kafka/reprise/blob/main/docs/runbook.md#reprisepartitionstuck

      - alert: RepriseDependencyDown
        expr: max by (topic, group) (reprise_flow{state="holding"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.topic }} (group {{ $labels.group }}) is holding, because its dependency is down'
          runbook_url: https://github.com/reprise-kafka/reprise/blob/main/docs/runbook.md#reprisedependencydown

      - alert: RepriseRoutePaused
        expr: max by (topic, group) (reprise_flow{state="paused"}) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.topic }} (group {{ $labels.group }}) has been paused for an hour'
          runbook_url: https://github.com/reprise-kafka/reprise/blob/main/docs/runbook.md#repriseroutepaused

      - alert: RepriseForwardErrors
        expr: sum by (topic, group) (rate(reprise_forward_errors_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.topic }} (group {{ $labels.group }}) keeps failing to store retries or dead letters'
          runbook_url: https://github.com/reprise-kafka/reprise/blob/main/docs/runbook.md#repriseforwarderrors

      - alert: RepriseNewDeadLetters
        expr: sum by (topic, group, reason) (increase(reprise_dead_letters_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.topic }} (group {{ $labels.group }}) has new dead letters ({{ $labels.reason }})'
          runbook_url: https://github.com/reprise-kafka/reprise/blob/main/docs/runbook.md#reprisenewdeadletters

      - alert: RepriseKeysBlocked
        expr: time() - min by (topic, group) (reprise_oldest_blocked_key_timestamp_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: 'A key of {{ $labels.topic }} (group {{ $labels.group }}) has been blocked for {{ $value | humanizeDuration }}'
          runbook_url: https://github.com/reprise-kafka/reprise/blob/main/docs/runbook.md#reprisekeysblocked

      - alert: RepriseRecordsExpired
        # A worker finds the loss as it starts, often before its first scrape, where increase() cannot see it.
        expr: |
          sum by (topic, group) (increase(reprise_expired_records_total[1h])) > 0
          or sum by (topic, group) (reprise_expired_records_total unless reprise_expired_records_total offset 1h) > 0
          or max by (topic, group) (reprise_status_problems{kind="expired"}) > 0
        labels: {severity: critical}
        annotations:
          summary: 'Retention deleted records of {{ $labels.topic }} (group {{ $labels.group }}) before they were read'
          runbook_url: https://github.com/reprise-kafka/reprise/blob/main/docs/runbook.md#repriserecordsexpired
