# What holds a wait, and which faults end one under --fail-fast.
{kind: Settings, wait: true}
---
kind: ValidatingWebhookConfiguration
metadata: {name: policy}
webhooks:
  - name: serves.example.com
    clientConfig: {service: {namespace: shop, name: serves}, caBundle: <<ca>>} # want Healthy end-to-end
    rules: &rules [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
  - name: expiring.example.com
    clientConfig: {service: {namespace: shop, name: expiring}, caBundle: <<ca>>} # want AtRisk CertificateExpiring end-to-end
    rules: *rules
  - name: absent.example.com
    clientConfig: {service: {namespace: shop, name: absent}, caBundle: <<ca>>} # want Broken ServiceNotFound holds !"leftover"
    rules: *rules
  - name: starting.example.com
    clientConfig: {service: {namespace: shop, name: starting}, caBundle: <<ca>>} # want Broken PodsNotReady holds
    rules: *rules
  - name: listens-soon.example.com
    clientConfig: {service: {namespace: shop, name: listens-soon}, caBundle: <<ca>>} # want Broken ConnectionRefused probe holds
    rules: *rules
  - name: busy.example.com
    clientConfig: {service: {namespace: shop, name: busy}, caBundle: <<ca>>} # want Unverified BadResponse probe holds "not ready for reviews"
    rules: *rules
  - name: made-up.example.com
    clientConfig: {service: {namespace: shop, name: made-up}, caBundle: <<ca>>} # want Unverified BadResponse probe holds
    rules: *rules
  - name: unknown-error.example.com
    clientConfig: {service: {namespace: shop, name: unknown-error}, caBundle: <<ca>>} # want Unverified BadResponse probe
    rules: *rules
  - name: mesh.example.com
    clientConfig: {service: {namespace: shop, name: mesh}, caBundle: <<ca>>} # want Unverified UnreachableFromAPIServer probe holds
    rules: *rules
  - name: old-connection.example.com
    clientConfig: {service: {namespace: shop, name: old-connection}, caBundle: <<ca>>} # want AtRisk UnreachableFromAPIServer end-to-end holds
    rules: *rules
  - name: old-pod.example.com
    clientConfig: {service: {namespace: shop, name: old-pod}, caBundle: <<ca>>} # want Unverified RolloutUnderWay end-to-end holds "old-pod-1"
    rules: *rules
  - name: no-bundle.example.com
    clientConfig: {service: {namespace: shop, name: no-bundle}} # want Unverified CABundleMissing holds
    rules: *rules
  - name: plaintext.example.com
    clientConfig: {service: {namespace: shop, name: plaintext}, caBundle: <<ca>>} # want Broken NotTLS probe needs-fix
    rules: *rules
  - name: expired.example.com
    clientConfig: {service: {namespace: shop, name: expired}, caBundle: <<ca>>} # want Broken CertificateExpired probe needs-fix
    rules: *rules
  - name: rolling.example.com
    clientConfig: {service: {namespace: shop, name: rolling}, caBundle: <<ca>>} # want Unverified RolloutUnderWay holds "deployment/rolling"
    rules: *rules
  - name: stalled.example.com
    clientConfig: {service: {namespace: shop, name: stalled}, caBundle: <<ca>>} # want Unverified RolloutUnderWay needs-fix "progress deadline"
    rules: *rules
  - name: never-started.example.com
    clientConfig: {service: {namespace: shop, name: never-started}, caBundle: <<ca>>} # want Broken PodsNotReady needs-fix "progress deadline"
    rules: *rules
  - name: retried.example.com
    clientConfig: {service: {namespace: shop, name: retried}, caBundle: <<ca>>} # want Broken PodsNotReady holds !"progress deadline"
    rules: *rules
  - name: deleting.example.com
    clientConfig: {service: {namespace: shop, name: deleting}, caBundle: <<ca>>} # want Unverified ServiceNotFound end-to-end holds
    rules: *rules
  - name: no-rules.example.com
    clientConfig: {service: {namespace: shop, name: no-rules}, caBundle: <<ca>>} # want Idle holds
    rules: []
---
{kind: Backend, name: serves, replicas: [ok], calls: pass}
---
{kind: Backend, name: expiring, replicas: [expiring], calls: pass}
---
{kind: Backend, name: starting, replicas: [not-ready]}
---
{kind: Backend, name: listens-soon, replicas: [refuses]}
---
{kind: Backend, name: busy, replicas: [busy]}
---
{kind: Backend, name: made-up, replicas: [errors], calls: made-up-fail}
---
{kind: Backend, name: unknown-error, replicas: [errors]}
---
{kind: Backend, name: mesh, replicas: [behind-mesh]}
---
{kind: Backend, name: old-connection, replicas: [firewalled], calls: pass}
---
{kind: Backend, name: old-pod, replicas: [ok, terminating], calls: pass}
---
{kind: Backend, name: no-bundle, replicas: [denied]}
---
{kind: Backend, name: plaintext, replicas: [plaintext]}
---
{kind: Backend, name: expired, replicas: [expired]}
---
{kind: Backend, name: rolling, replicas: [ok], calls: pass}
---
{kind: Backend, name: stalled, replicas: [ok, not-ready], calls: pass}
---
{kind: Backend, name: never-started, replicas: [not-ready]}
---
{kind: Backend, name: retried, replicas: [not-ready]}
---
{kind: Backend, name: deleting, replicas: [ok], calls: pass, service: {metadata: {deletionTimestamp: "2020-01-01T00:00:00Z"}}}
---
{kind: Backend, name: no-rules, replicas: [ok]}
---
kind: Deployment
metadata: {name: rolling}
spec: {selector: {}, template: {metadata: {labels: {app: rolling}}}}
status: {replicas: 2, updatedReplicas: 1}
---
kind: Deployment
metadata: {name: stalled}
spec: {selector: {}, template: {metadata: {labels: {app: stalled}}}}
status: {replicas: 2, updatedReplicas: 1, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}
---
kind: Deployment
metadata: {name: never-started}
spec: {selector: {}, template: {metadata: {labels: {app: never-started}}}}
status: {replicas: 1, updatedReplicas: 1, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}
---
kind: Deployment
metadata: {name: retried, generation: 2}
spec: {selector: {}, template: {metadata: {labels: {app: retried}}}}
status: {observedGeneration: 1, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}
---
{kind: MutatingWebhookConfiguration, metadata: {name: empty}} # want Idle holds "lists no webhooks"
---
kind: APIService
metadata: {name: v1.going.example.com, deletionTimestamp: "2020-01-01T00:00:00Z"}
spec: {group: going.example.com, version: v1} # want Unverified ObjectNotFound holds "is being deleted"
