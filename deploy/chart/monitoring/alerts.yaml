# Every replica reports the same faults, so the rules take the maximum over replicas.
groups:
  - name: plumb
    rules:
      - alert: PlumbReferenceBroken
        expr: max by (kind, name, webhook) (plumb_reference_fault{verdict="Broken", fails_open="false"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Requests that need {{ $labels.kind }} {{ $labels.name }} fail."
          description: "For the cause and a fix, run: plumb why {{ $labels.kind }}/{{ $labels.name }}"
      - alert: PlumbWebhookFailingOpen
        expr: max by (kind, name, webhook) (plumb_reference_fault{verdict=~"Broken|Degraded", fails_open="true"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Webhook {{ $labels.webhook }} fails open, so it is not enforced."
      - alert: PlumbReferenceDegraded
        expr: max by (kind, name, webhook) (plumb_reference_fault{verdict="Degraded", fails_open="false"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Some replicas behind {{ $labels.kind }} {{ $labels.name }} fail."
      - alert: PlumbReferenceAtRisk
        expr: max by (kind, name, webhook, reason) (plumb_reference_fault{verdict="AtRisk"})
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} works, but is set to fail: {{ $labels.reason }}."
      - alert: PlumbIngressesBroken
        expr: max(plumb_references{kind="Ingress", verdict="Broken"}) > 0 and on () count(plumb_faults{kind="Ingress", verdict="Broken"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} references of Ingresses are broken. Run: plumb check ingress -A"
      - alert: PlumbAPIServiceSetUnavailable
        expr: max by (name) (plumb_apiserviceset_available) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "APIServiceSet {{ $labels.name }} is not available."
      - alert: PlumbCannotWrite
        expr: max(plumb_leader) == 0 or max(rate(plumb_reconcile_failures_total[3m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "plumb has no leader, or its writes fail, so its conditions may be old. A dead webhook can cause this."
      - alert: PlumbNotWatching
        expr: max(plumb_trace_current) == 0 or absent(plumb_leader)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "No replica of plumb-controller follows the cluster, so its other alerts may be wrong."
