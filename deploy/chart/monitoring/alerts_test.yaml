rule_files: [alerts.yaml]
tests:
  - name: two replicas raise one alert, which outlasts a change of reason and ends with the series
    interval: 1m
    input_series:
      - series: 'plumb_reference_fault{pod="a", kind="ValidatingWebhookConfiguration", name="policy", webhook="hook", verdict="Broken", reason="PodsNotReady", fails_open="false"}'
        values: 1 1 stale
      - series: 'plumb_reference_fault{pod="a", kind="ValidatingWebhookConfiguration", name="policy", webhook="hook", verdict="Broken", reason="ScaledToZero", fails_open="false"}'
        values: _ _ 1 1 stale
      - series: 'plumb_reference_fault{pod="b", kind="ValidatingWebhookConfiguration", name="policy", webhook="hook", verdict="Broken", reason="PodsNotReady", fails_open="false"}'
        values: _ 1 stale
    alert_rule_test:
      - {eval_time: 1m, alertname: PlumbReferenceBroken, exp_alerts: []}
      - eval_time: 3m
        alertname: PlumbReferenceBroken
        exp_alerts:
          - exp_labels: {severity: critical, kind: ValidatingWebhookConfiguration, name: policy, webhook: hook}
            exp_annotations:
              summary: "Requests that need ValidatingWebhookConfiguration policy fail."
              description: "For the cause and a fix, run: plumb why ValidatingWebhookConfiguration/policy"
      - {eval_time: 5m, alertname: PlumbReferenceBroken, exp_alerts: []}

  - name: a webhook that fails open is only a warning
    interval: 1m
    input_series:
      - series: 'plumb_reference_fault{pod="a", kind="ValidatingWebhookConfiguration", name="policy", webhook="hook", verdict="Broken", reason="PodsNotReady", fails_open="true"}'
        values: 1+0x15
    alert_rule_test:
      - {eval_time: 11m, alertname: PlumbReferenceBroken, exp_alerts: []}
      - eval_time: 11m
        alertname: PlumbWebhookFailingOpen
        exp_alerts:
          - exp_labels: {severity: warning, kind: ValidatingWebhookConfiguration, name: policy, webhook: hook}
            exp_annotations:
              summary: "Webhook hook fails open, so it is not enforced."

  - name: a dead replica
    interval: 1m
    input_series:
      - series: 'plumb_reference_fault{pod="a", kind="ValidatingWebhookConfiguration", name="policy", webhook="hook", verdict="Degraded", reason="PodsNotReady", fails_open="false"}'
        values: 1+0x15
    alert_rule_test:
      - {eval_time: 5m, alertname: PlumbReferenceDegraded, exp_alerts: []}
      - eval_time: 11m
        alertname: PlumbReferenceDegraded
        exp_alerts:
          - exp_labels: {severity: warning, kind: ValidatingWebhookConfiguration, name: policy, webhook: hook}
            exp_annotations:
              summary: "Some requests that need ValidatingWebhookConfiguration policy fail."

  - name: an expiring certificate
    interval: 1m
    input_series:
      - series: 'plumb_reference_fault{pod="a", kind="ValidatingWebhookConfiguration", name="policy", webhook="hook", verdict="AtRisk", reason="CertificateExpiring", fails_open="false"}'
        values: 1+0x70
    alert_rule_test:
      - {eval_time: 30m, alertname: PlumbCertificateExpiring, exp_alerts: []}
      - eval_time: 61m
        alertname: PlumbCertificateExpiring
        exp_alerts:
          - exp_labels: {severity: warning, kind: ValidatingWebhookConfiguration, name: policy, webhook: hook}
            exp_annotations:
              summary: "A certificate of ValidatingWebhookConfiguration policy is about to expire."
      - {eval_time: 61m, alertname: PlumbReferenceAtRisk, exp_alerts: []}

  - name: routes and NEGs alert in their own namespaces, and page nobody
    interval: 1m
    input_series:
      - series: 'plumb_reference_fault{kind="HTTPRoute", namespace="shop", name="web", host="shop.example.com", verdict="Broken", reason="ServiceNotFound", fails_open="false"}'
        values: 1+0x70
      - series: 'plumb_reference_fault{kind="Service", namespace="blog", name="web", verdict="Broken", reason="NEGStatusMissing", fails_open="false"}'
        values: 1+0x70
      - series: 'plumb_reference_fault{kind="Service", namespace="wiki", name="web", verdict="AtRisk", reason="PodsNotReady", fails_open="false"}'
        values: 1+0x70
      - series: 'plumb_series_omitted{metric="plumb_reference_fault", kind="Ingress"}'
        values: 3+0x70
    alert_rule_test:
      - {eval_time: 16m, alertname: PlumbReferenceBroken, exp_alerts: []}
      - eval_time: 16m
        alertname: PlumbRouteBroken
        exp_alerts:
          - exp_labels: {severity: warning, kind: HTTPRoute, namespace: shop, name: web, host: shop.example.com}
            exp_annotations:
              summary: "Requests through HTTPRoute shop/web fail."
              description: "For the cause and a fix, run: plumb why HTTPRoute/web -n shop"
      - eval_time: 16m
        alertname: PlumbNEGBroken
        exp_alerts:
          - exp_labels: {severity: warning, namespace: blog, name: web}
            exp_annotations:
              summary: "The NEGs of Service blog/web are missing, stale, or have no ready pod."
              description: "For the cause and a fix, run: plumb check -n blog"
      - eval_time: 61m
        alertname: PlumbReferenceAtRisk
        exp_alerts:
          - exp_labels: {severity: warning, kind: Service, namespace: wiki, name: web, reason: PodsNotReady}
            exp_annotations:
              summary: "Service web works, but is set to fail: PodsNotReady."
      - eval_time: 16m
        alertname: PlumbFaultsOmitted
        exp_alerts:
          - exp_labels: {severity: warning, kind: Ingress}
            exp_annotations:
              summary: "3 faults of kind Ingress raise no alert, because there are too many. Run: plumb check -A"

  - name: one set of two is not available
    interval: 1m
    input_series:
      - series: 'plumb_apiserviceset_available{name="up"}'
        values: 1+0x15
      - series: 'plumb_apiserviceset_available{name="down"}'
        values: 0+0x15
    alert_rule_test:
      - eval_time: 11m
        alertname: PlumbAPIServiceSetUnavailable
        exp_alerts:
          - exp_labels: {severity: warning, name: down}
            exp_annotations:
              summary: "APIServiceSet down is not available."

  - name: a follower is no fault, but no leader is
    interval: 1m
    input_series:
      - series: 'plumb_leader{pod="a"}'
        values: 1+0x10 0+0x10
      - series: 'plumb_leader{pod="b"}'
        values: 0+0x21
    alert_rule_test:
      - {eval_time: 10m, alertname: PlumbCannotWrite, exp_alerts: []}
      - eval_time: 17m
        alertname: PlumbCannotWrite
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "plumb has no leader, or its writes fail, so its conditions may be old. A dead webhook can cause this."

  - name: a leader whose writes keep failing
    interval: 1m
    input_series:
      - series: 'plumb_leader'
        values: 1+0x20
      - series: 'plumb_reconcile_failures_total'
        values: 0 1+0x9 2+12x10
    alert_rule_test:
      - {eval_time: 7m, alertname: PlumbCannotWrite, exp_alerts: []}
      - eval_time: 18m
        alertname: PlumbCannotWrite
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "plumb has no leader, or its writes fail, so its conditions may be old. A dead webhook can cause this."

  - name: replicas that are behind, and then gone
    interval: 1m
    input_series:
      - series: 'plumb_leader'
        values: 1+0x20 stale
      - series: 'plumb_trace_current'
        values: 1+0x10 0+0x6 1+0x2 stale
    alert_rule_test:
      - {eval_time: 10m, alertname: PlumbNotWatching, exp_alerts: []}
      - eval_time: 17m
        alertname: PlumbNotWatching
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "No replica of plumb-controller follows the cluster, so its other alerts may be wrong."
      - {eval_time: 20m, alertname: PlumbNotWatching, exp_alerts: []}
      - eval_time: 28m
        alertname: PlumbNotWatching
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "No replica of plumb-controller follows the cluster, so its other alerts may be wrong."
