# A route's backends, their weights and their grants.
{kind: Settings, probe: none}
---
kind: Gateway
metadata: {name: public}
spec:
  gatewayClassName: example
  listeners: [{name: http, port: 80, protocol: HTTP, hostname: "*.example.com"}]
status: {conditions: [{type: Accepted, status: "True"}, {type: Programmed, status: "True"}]}
---
{kind: Backend, name: web, replicas: [ok]}
---
{kind: Backend, name: crashing, replicas: [not-ready]}
---
{kind: Backend, name: stopped, replicas: []}
---
kind: Deployment
metadata: {name: stopped}
spec: {replicas: 0, selector: {}, template: {metadata: {labels: {app: stopped}}}}
---
{kind: Backend, namespace: other, name: open, replicas: [ok]}
---
{kind: Backend, namespace: other, name: closed, replicas: [ok]}
---
kind: ReferenceGrant
metadata: {namespace: other, name: open}
spec: {from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: shop}], to: [{group: "", kind: Service, name: open}]}
---
kind: HTTPRoute
metadata: {name: split}
spec:
  parentRefs: [{name: public}]
  hostnames: [split.example.com]
  rules:
    - backendRefs:
        - {name: web, port: 80, weight: 8} # want Healthy
        - {name: crashing, port: 80} # want Degraded PodsNotReady "weight 1 in 10"
        - {name: stopped, port: 80} # want Degraded ScaledToZero
        - {name: gone, port: 80, weight: 0} # want Idle ServiceNotFound
status: {parents: [{parentRef: {name: public}, controllerName: example.com/gateway, conditions: [{type: Accepted, status: "True"}]}]}
---
kind: HTTPRoute
metadata: {name: asleep}
spec:
  parentRefs: [{name: public}]
  hostnames: [asleep.example.com]
  rules:
    - backendRefs:
        - {name: stopped, port: 80} # want Idle ScaledToZero
status: {parents: [{parentRef: {name: public}, controllerName: example.com/gateway, conditions: [{type: Accepted, status: "True"}]}]}
---
kind: HTTPRoute
metadata: {name: down}
spec:
  parentRefs: [{name: public}]
  hostnames: [down.example.com]
  rules:
    - backendRefs:
        - {name: crashing, port: 80} # want Broken PodsNotReady
status: {parents: [{parentRef: {name: public}, controllerName: example.com/gateway, conditions: [{type: Accepted, status: "True"}]}]}
---
kind: HTTPRoute
metadata: {name: empty}
spec:
  parentRefs: [{name: public}]
  hostnames: [empty.example.com]
  rules: [{}] # want Broken NoBackend
status: {parents: [{parentRef: {name: public}, controllerName: example.com/gateway, conditions: [{type: Accepted, status: "True"}]}]}
---
kind: HTTPRoute
metadata: {name: granted}
spec:
  parentRefs: [{name: public}]
  hostnames: [granted.example.com]
  rules:
    - backendRefs:
        - {namespace: other, name: open, port: 80} # want Healthy
status: {parents: [{parentRef: {name: public}, controllerName: example.com/gateway, conditions: [{type: Accepted, status: "True"}]}]}
---
kind: HTTPRoute
metadata: {name: refused}
spec:
  parentRefs: [{name: public}]
  hostnames: [refused.example.com]
  rules:
    - backendRefs:
        - {namespace: other, name: closed, port: 80} # want Broken RefNotPermitted
status: {parents: [{parentRef: {name: public}, controllerName: example.com/gateway, conditions: [{type: Accepted, status: "True"}]}]}
---
kind: HTTPRoute
metadata: {name: bucket}
spec:
  parentRefs: [{name: public}]
  hostnames: [bucket.example.com]
  rules:
    - backendRefs:
        - {group: example.com, kind: Bucket, name: assets} # want Unverified "only the route's controller"
status: {parents: [{parentRef: {name: public}, controllerName: example.com/gateway, conditions: [{type: Accepted, status: "True"}]}]}
