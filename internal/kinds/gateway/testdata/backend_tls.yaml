# BackendTLSPolicies, their CAs and their statuses.
{kind: Settings, probe: none}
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
{kind: Backend, name: good, replicas: [ok]}
---
{kind: Backend, name: no-ca, replicas: [ok]}
---
{kind: Backend, name: bad-ca, replicas: [ok]}
---
{kind: Backend, name: other-port, replicas: [ok]}
---
{kind: Backend, name: rejected, replicas: [ok]}
---
{kind: Backend, name: elsewhere, replicas: [ok]}
---
{kind: ConfigMap, metadata: {name: ca}, binaryData: {ca.crt: <<ca>>}}
---
{kind: ConfigMap, metadata: {name: wrong-key}, binaryData: {ca.pem: <<ca>>}}
---
kind: BackendTLSPolicy
metadata: {name: good}
spec:
  targetRefs: [{group: "", kind: Service, name: good, sectionName: http}]
  validation: {hostname: good.internal, caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]}
---
kind: BackendTLSPolicy
metadata: {name: less-specific}
spec:
  targetRefs: [{group: "", kind: Service, name: good}]
  validation: {hostname: less-specific.internal, caCertificateRefs: [{group: "", kind: ConfigMap, name: gone}]}
---
kind: BackendTLSPolicy
metadata: {name: no-ca}
spec:
  targetRefs: [{group: "", kind: Service, name: no-ca}]
  validation: {hostname: no-ca.internal, caCertificateRefs: [{group: "", kind: ConfigMap, name: gone}]}
---
kind: BackendTLSPolicy
metadata: {name: bad-ca}
spec:
  targetRefs: [{group: "", kind: Service, name: bad-ca}]
  validation: {hostname: bad-ca.internal, caCertificateRefs: [{group: "", kind: ConfigMap, name: wrong-key}]}
---
kind: BackendTLSPolicy
metadata: {name: other-port}
spec:
  targetRefs: [{group: "", kind: Service, name: other-port, sectionName: https}]
  validation: {hostname: other-port.internal, caCertificateRefs: [{group: "", kind: ConfigMap, name: gone}]}
---
kind: BackendTLSPolicy
metadata: {name: rejected}
spec:
  targetRefs: [{group: "", kind: Service, name: rejected}]
  validation: {hostname: rejected.internal, caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]}
status:
  ancestors:
    - ancestorRef: {name: edge}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "False", reason: Invalid}]
---
kind: BackendTLSPolicy
metadata: {name: elsewhere}
spec:
  targetRefs: [{group: "", kind: Service, name: elsewhere}]
  validation: {hostname: elsewhere.internal, caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]}
status:
  ancestors:
    - ancestorRef: {name: inner}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "False", reason: Invalid}]
---
kind: HTTPRoute
metadata: {name: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["shop.example.com"]
  rules:
    - {matches: [{path: {type: PathPrefix, value: /good}}], backendRefs: [{name: good, port: 80}]} # want Healthy
    - {matches: [{path: {type: PathPrefix, value: /no-ca}}], backendRefs: [{name: no-ca, port: 80}]} # want Broken ReferenceNotFound "ConfigMap shop/gone"
    - {matches: [{path: {type: PathPrefix, value: /bad-ca}}], backendRefs: [{name: bad-ca, port: 80}]} # want Broken CABundleInvalid "ca.crt"
    - {matches: [{path: {type: PathPrefix, value: /other-port}}], backendRefs: [{name: other-port, port: 80}]} # want Healthy
    - {matches: [{path: {type: PathPrefix, value: /rejected}}], backendRefs: [{name: rejected, port: 80}]} # want Broken RouteRejected "BackendTLSPolicy shop/rejected"
    - {matches: [{path: {type: PathPrefix, value: /elsewhere}}], backendRefs: [{name: elsewhere, port: 80}]} # want Healthy
status:
  parents:
    - parentRef: {name: edge}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
