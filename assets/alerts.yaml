# Prometheus rules for what `kubevitals check -o prometheus` writes, if that runs every minute or two.
groups:
- name: kubevitals
  rules:
  - alert: KubevitalsCritical
    expr: kubevitals_causes{severity="critical"} > 0
    labels: {severity: critical}
    annotations:
      summary: '{{ $labels.cluster }}: {{ $labels.id }} on {{ $labels.subject }}'
      description: 'Run `kubevitals check` for the evidence and the fix.'
  - alert: KubevitalsWarning
    expr: kubevitals_causes{severity="warning"} > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.cluster }}: {{ $labels.id }} on {{ $labels.subject }}'
      description: 'Run `kubevitals check` for the evidence and the fix.'
  - alert: KubevitalsCannotTell
    expr: kubevitals_verdict{verdict="unknown"} == 1
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.cluster }}: too little can be read to say that it is healthy'
  - alert: KubevitalsNotRunning
    expr: time() - kubevitals_diagnosis_timestamp_seconds > 600 or absent(kubevitals_verdict)
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: 'No new diagnosis has been written for over ten minutes'
