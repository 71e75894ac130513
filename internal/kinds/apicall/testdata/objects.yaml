# Faults that objects alone show.
{kind: Settings, probe: none}
---
kind: ValidatingWebhookConfiguration
metadata: {name: policy}
webhooks:
  - name: stopped.example.com
    clientConfig: {service: {namespace: shop, name: stopped}, caBundle: <<ca>>} # want Broken ScaledToZero "scale deployment/stopped"
    rules: &rules [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
  - name: no-rules.example.com
    clientConfig: {service: {namespace: shop, name: no-rules}, caBundle: <<ca>>} # want Idle ServiceNotFound
    rules: []
  - name: unselected.example.com
    clientConfig: {service: {namespace: shop, name: unselected}, caBundle: <<ca>>} # want Idle PodsNotReady "no namespace matches"
    rules: *rules
    namespaceSelector: {matchLabels: {team: none}}
  - name: locked.example.com
    clientConfig: {service: {namespace: shop, name: locked}, caBundle: <<ca>>} # want Broken SelfLockOut "cannot come back" "operator: NotIn"
    rules: &pods [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
  - name: lockable.example.com
    clientConfig: {service: {namespace: shop, name: lockable}, caBundle: <<ca>>} # want AtRisk SelfLockOut "would not come back"
    rules: *pods
  - name: crashing.example.com
    clientConfig: {service: {namespace: shop, name: crashing}, caBundle: <<ca>>} # want Broken PodsNotReady "Beware of a lock-out"
    rules: *pods
---
{kind: Backend, name: stopped, replicas: []}
---
{kind: Backend, name: unselected, replicas: [not-ready]}
---
{kind: Backend, name: locked, replicas: []}
---
{kind: Backend, name: lockable, replicas: [ok]}
---
{kind: Backend, name: crashing, replicas: [not-ready]}
---
kind: Deployment
metadata: {name: stopped}
spec: {replicas: 0, selector: {}, template: {metadata: {labels: {app: stopped}}}}
---
kind: Deployment
metadata: {name: locked}
spec: {selector: {}, template: {metadata: {labels: {app: locked}}}}
---
{kind: Backend, name: api, replicas: [ok]}
---
kind: MutatingWebhookConfiguration
metadata: {name: bundles}
webhooks:
  - name: invalid.example.com
    clientConfig: {service: {namespace: shop, name: api}, caBundle: Cg==} # want Broken CABundleInvalid
    rules: &rules [{operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [secrets]}]
  - name: expired.example.com
    clientConfig: {service: {namespace: shop, name: api}, caBundle: <<expiredCA>>} # want Broken CABundleExpired
    rules: *rules
  - name: url.example.com
    clientConfig: {url: "https://hooks.example.com"} # want Unverified "--dial-external"
    rules: *rules
  - name: local.example.com
    clientConfig: {url: "https://127.0.0.1:23443"} # want Unverified "never dials it"
    rules: *rules
---
kind: APIService
metadata: {name: v1.apps}
spec: {group: apps, version: v1} # want Healthy "serves it itself"
---
kind: APIService
metadata: {name: v1.new.example.com}
spec:
  group: new.example.com
  version: v1
  insecureSkipTLSVerify: true
  service: {namespace: shop, name: api} # want Broken DiscoveryFailed "has not marked" "stay Terminating"
---
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true}, {name: v2, served: true}]
  conversion:
    strategy: Webhook
    webhook:
      clientConfig: {service: {namespace: shop, name: api, port: 8443}} # want Broken ServicePortNotFound "need conversion fail"
