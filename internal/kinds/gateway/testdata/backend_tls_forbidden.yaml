# Where plumb may not read a policy's CA, the controller's word counts.
{kind: Settings, probe: none, forbidden: [configmaps]}
---
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: example
  listeners:
    - {name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}
    - {name: alt, port: 8080, protocol: HTTP}
    - {name: tls, port: 443, protocol: TLS, tls: {mode: Passthrough}}
status: {conditions: [{type: Accepted, status: "True"}, {type: Programmed, status: "True"}]}
---
{kind: Backend, name: resolved, replicas: [ok]}
---
{kind: Backend, name: silent, replicas: [ok]}
---
kind: BackendTLSPolicy
metadata: {name: resolved}
spec:
  targetRefs: [{group: "", kind: Service, name: resolved}]
  validation: {hostname: resolved.internal, caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]}
status:
  ancestors:
    - ancestorRef: {name: edge}
      controllerName: example.com/gateway
      conditions: [{type: ResolvedRefs, status: "True"}]
---
kind: BackendTLSPolicy
metadata: {name: silent}
spec:
  targetRefs: [{group: "", kind: Service, name: silent}]
  validation: {hostname: silent.internal, caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]}
---
kind: HTTPRoute
metadata: {name: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["shop.example.com"]
  rules:
    - {matches: [{path: {type: PathPrefix, value: /resolved}}], backendRefs: [{name: resolved, port: 80}]} # want Healthy
    - {matches: [{path: {type: PathPrefix, value: /silent}}], backendRefs: [{name: silent, port: 80}]} # want Unverified Forbidden
status:
  parents:
    - parentRef: {name: edge}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
