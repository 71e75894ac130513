# A route's address is that of the Gateway which has accepted it.
{kind: Settings, probe: none}
---
{kind: Backend, name: web, replicas: [ok]}
---
kind: Gateway
metadata: {name: refusing}
spec: {gatewayClassName: example, listeners: [{name: http, port: 80, protocol: HTTP}]}
status: {addresses: [{value: 192.0.2.1}], conditions: [{type: Accepted, status: "True"}, {type: Programmed, status: "True"}]}
---
kind: Gateway
metadata: {name: accepting}
spec: {gatewayClassName: example, listeners: [{name: http, port: 80, protocol: HTTP}]}
status: {addresses: [{value: 192.0.2.2}], conditions: [{type: Accepted, status: "True"}, {type: Programmed, status: "True"}]}
---
kind: HTTPRoute
metadata: {name: two-parents}
spec:
  parentRefs:
    - {name: refusing}
    - {name: accepting}
  rules:
    - backendRefs:
        - {name: web, port: 80} # want Healthy "192.0.2.2"
status:
  parents: # want Broken RouteRejected
    - {parentRef: {name: refusing}, controllerName: example.com/gateway, conditions: [{type: Accepted, status: "False", reason: Other}]}
    - {parentRef: {name: accepting}, controllerName: example.com/gateway, conditions: [{type: Accepted, status: "True"}]}
