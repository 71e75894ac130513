# The way into a route, as a wait sees it.
{kind: Settings, probe: none, wait: true}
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
kind: Gateway
metadata: {name: failed}
spec: {gatewayClassName: example, listeners: [{name: http, port: 80, protocol: HTTP}]}
status: {conditions: [{type: Programmed, status: "False", reason: Invalid}]}
---
kind: Gateway
metadata: {name: secure}
spec:
  gatewayClassName: example
  listeners:
    - {name: http, port: 80, protocol: HTTP}
    - {name: https, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: expired}]}}
status: {conditions: [{type: Accepted, status: "True"}, {type: Programmed, status: "True"}]}
---
{kind: Secret, metadata: {name: expired}, data: <<secret "expired" "*.example.com">>}
---
kind: HTTPRoute
metadata: {name: works}
spec:
  parentRefs: [{name: public}]
  hostnames: [works.example.com]
  rules:
    - backendRefs:
        - {name: web, port: 80} # want Healthy
status: {parents: [{parentRef: {name: public}, controllerName: example.com/gateway, conditions: [{type: Accepted, status: "True"}]}]}
---
kind: HTTPRoute
metadata: {name: no-gateway}
spec:
  parentRefs: [{name: gone}] # want Broken NoMatchingParent holds
  hostnames: [no-gateway.example.com]
  rules:
    - backendRefs:
        - {name: web, port: 80}
status: {parents: [{parentRef: {name: gone}, controllerName: example.com/gateway, conditions: [{type: Accepted, status: "True"}]}]}
---
kind: HTTPRoute
metadata: {name: no-section}
spec:
  parentRefs: [{name: public, sectionName: https}] # want Broken NoMatchingParent holds "It has 80 (http)"
  hostnames: [no-section.example.com]
  rules:
    - backendRefs:
        - {name: web, port: 80}
status: {parents: [{parentRef: {name: public, sectionName: https}, controllerName: example.com/gateway, conditions: [{type: Accepted, status: "True"}]}]}
---
kind: TCPRoute
metadata: {name: wrong-kind}
spec:
  parentRefs: [{name: public}] # want Broken NotAllowedByListeners needs-fix "is for HTTP"
  rules:
    - backendRefs:
        - {name: web, port: 80}
status: {parents: [{parentRef: {name: public}, controllerName: example.com/gateway, conditions: [{type: Accepted, status: "True"}]}]}
---
kind: HTTPRoute
metadata: {name: wrong-host}
spec:
  parentRefs: [{name: public}] # want Broken NoMatchingListenerHostname needs-fix
  hostnames: [example.org]
  rules:
    - backendRefs:
        - {name: web, port: 80}
status: {parents: [{parentRef: {name: public}, controllerName: example.com/gateway, conditions: [{type: Accepted, status: "True"}]}]}
---
kind: HTTPRoute
metadata: {name: unprogrammed}
spec:
  parentRefs: [{name: failed}] # want Broken GatewayNotProgrammed holds
  hostnames: [unprogrammed.example.com]
  rules:
    - backendRefs:
        - {name: web, port: 80}
status: {parents: [{parentRef: {name: failed}, controllerName: example.com/gateway, conditions: [{type: Accepted, status: "True"}]}]}
---
kind: HTTPRoute
metadata: {name: one-listener}
spec:
  parentRefs: [{name: secure}] # want Degraded CertificateExpired holds
  hostnames: [one-listener.example.com]
  rules:
    - backendRefs:
        - {name: web, port: 80}
status: {parents: [{parentRef: {name: secure}, controllerName: example.com/gateway, conditions: [{type: Accepted, status: "True"}]}]}
---
kind: HTTPRoute
metadata: {name: only-listener}
spec:
  parentRefs: [{name: secure, sectionName: https}] # want Broken CertificateExpired holds
  hostnames: [only-listener.example.com]
  rules:
    - backendRefs:
        - {name: web, port: 80}
status: {parents: [{parentRef: {name: secure, sectionName: https}, controllerName: example.com/gateway, conditions: [{type: Accepted, status: "True"}]}]}
---
kind: HTTPRoute
metadata: {name: rejected}
spec:
  parentRefs: [{name: public}]
  hostnames: [rejected.example.com]
  rules:
    - backendRefs:
        - {name: web, port: 80}
status: {parents: [{parentRef: {name: public}, controllerName: example.com/gateway, conditions: [{type: Accepted, status: "False", reason: UnsupportedValue}]}]} # want Broken RouteRejected holds
---
kind: HTTPRoute
metadata: {name: stale, generation: 2}
spec:
  parentRefs: [{name: public}]
  hostnames: [stale.example.com]
  rules:
    - backendRefs:
        - {name: web, port: 80}
status: {parents: [{parentRef: {name: public}, controllerName: example.com/gateway, conditions: [{type: Accepted, status: "False", observedGeneration: 1}]}]} # want Unverified NotReconciled holds
---
kind: HTTPRoute
metadata: {name: unseen}
spec:
  parentRefs: [{name: public}]
  hostnames: [unseen.example.com]
  rules:
    - backendRefs:
        - {name: web, port: 80}
status: {} # want Unverified NoStatus holds
