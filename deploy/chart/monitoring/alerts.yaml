# Every replica reports the same faults, so the rules take the maximum over replicas.
# Scrape with honor_labels, so that namespace is that of the object at fault.
groups:
  - name: plumb
    rules:
      - alert: PlumbReferenceBroken
        expr: max by (kind, name, webhook) (plumb_reference_fault{kind=~"APIService|CustomResourceDefinition|.*WebhookConfiguration", verdict="Broken", fails_open="false"})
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
        expr: max by (kind, namespace, name, webhook, host) (plumb_reference_fault{kind!="Service", verdict="Degraded", fails_open="false"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Some requests that need {{ $labels.kind }} {{ $labels.name }} fail."
      - alert: PlumbReferenceAtRisk
        expr: max by (kind, namespace, name, webhook, host, reason) (plumb_reference_fault{verdict="AtRisk", reason!="CertificateExpiring"})
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} works, but is set to fail: {{ $labels.reason }}."
      - alert: PlumbCertificateExpiring
        # The reason, unlike a fixed number of days, allows for short-lived certificates and for those that renew late.
        expr: max by (kind, namespace, name, webhook, host) (plumb_reference_fault{reason="CertificateExpiring"})
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A certificate of {{ $labels.kind }} {{ $labels.name }} is about to expire."
      - alert: PlumbRouteBroken
        expr: max by (kind, namespace, name, host) (plumb_reference_fault{kind!~"APIService|CustomResourceDefinition|.*WebhookConfiguration|Service", verdict="Broken"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Requests through {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} fail."
          description: "For the cause and a fix, run: plumb why {{ $labels.kind }}/{{ $labels.name }} -n {{ $labels.namespace }}"
      - alert: PlumbNEGBroken
        expr: max by (namespace, name) (plumb_reference_fault{kind="Service", verdict=~"Broken|Degraded"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The NEGs of Service {{ $labels.namespace }}/{{ $labels.name }} are missing, stale, or have no ready pod."
          description: "For the cause and a fix, run: plumb check -n {{ $labels.namespace }}"
      - alert: PlumbFaultsOmitted
        expr: max by (kind) (plumb_series_omitted{metric="plumb_reference_fault"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} faults of kind {{ $labels.kind }} raise no alert, because there are too many. Run: plumb check -A"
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
