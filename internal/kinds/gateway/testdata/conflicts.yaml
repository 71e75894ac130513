# Rules that lose their requests to others, and rules that only seem to.
{kind: Settings, probe: none}
---
{kind: Backend, name: blue, replicas: [ok]}
---
{kind: Backend, name: green, replicas: [ok]}
---
{kind: Backend, name: green, namespace: team, replicas: [ok]}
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
kind: Gateway
metadata: {name: inner}
spec:
  gatewayClassName: example
  listeners:
    - {name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}
    - {name: alt, port: 8080, protocol: HTTP}
    - {name: tls, port: 443, protocol: TLS, tls: {mode: Passthrough}}
status: {conditions: [{type: Accepted, status: "True"}, {type: Programmed, status: "True"}]}
---
kind: HTTPRoute
metadata: {name: rejected, creationTimestamp: "2025-01-01T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["a.example.com"]
  rules:
    - {backendRefs: [{name: green, port: 80}]}
status:
  parents: # want Broken RouteRejected
    - parentRef: {name: edge}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "False", reason: UnsupportedValue}]
---
kind: HTTPRoute
metadata: {name: old, creationTimestamp: "2025-01-02T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["a.example.com"]
  rules:
    - {backendRefs: [{name: blue, port: 80}]} # want Healthy
status:
  parents:
    - parentRef: {name: edge}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
---
kind: HTTPRoute
metadata: {name: new, namespace: team, creationTimestamp: "2025-01-03T00:00:00Z"}
spec:
  parentRefs: [{name: edge, namespace: shop}]
  hostnames: ["a.example.com"]
  rules:
    - {backendRefs: [{name: green, port: 80}]} # want Broken RouteConflict "HTTPRoute shop/old" "older"
    - {matches: [{headers: [{name: beta, value: "1"}]}], backendRefs: [{name: green, port: 80}]} # want Healthy
status:
  parents:
    - parentRef: {name: edge, namespace: shop}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
---
kind: HTTPRoute
metadata: {name: same-backend, creationTimestamp: "2025-01-04T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["a.example.com"]
  rules:
    - {backendRefs: [{name: blue, port: 80}]} # want Healthy
status:
  parents:
    - parentRef: {name: edge}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
---
kind: HTTPRoute
metadata: {name: in-part, creationTimestamp: "2025-01-05T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["a.example.com"]
  rules:
    - {matches: [{path: {type: PathPrefix, value: /}}, {path: {type: PathPrefix, value: /api}}], backendRefs: [{name: green, port: 80}]} # want Degraded RouteConflict
status:
  parents:
    - parentRef: {name: edge}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
---
kind: HTTPRoute
metadata: {name: other-gateway, creationTimestamp: "2025-01-06T00:00:00Z"}
spec:
  parentRefs: [{name: inner}]
  hostnames: ["a.example.com"]
  rules:
    - {backendRefs: [{name: green, port: 80}]} # want Healthy
status:
  parents:
    - parentRef: {name: inner}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
---
kind: HTTPRoute
metadata: {name: wildcard, creationTimestamp: "2025-01-07T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["*.example.com"]
  rules:
    - {backendRefs: [{name: green, port: 80}]} # want Healthy
status:
  parents:
    - parentRef: {name: edge}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
---
kind: HTTPRoute
metadata: {name: shadowed, creationTimestamp: "2025-01-01T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["b.example.com"]
  rules:
    - {backendRefs: [{name: blue, port: 80}]} # want Healthy
    - {matches: [{path: {type: PathPrefix, value: /}}], backendRefs: [{name: green, port: 80}]} # want Broken RouteConflict "spec.rules[0]" "comes first"
    - {matches: [{path: {type: Exact, value: /}}], backendRefs: [{name: green, port: 80}]} # want Healthy
status:
  parents:
    - parentRef: {name: edge}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
---
kind: HTTPRoute
metadata: {name: twin-a, creationTimestamp: "2025-01-01T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["c.example.com"]
  rules:
    - {backendRefs: [{name: blue, port: 80}]} # want Healthy
status:
  parents:
    - parentRef: {name: edge}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
---
kind: HTTPRoute
metadata: {name: twin-b, creationTimestamp: "2025-01-01T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["c.example.com"]
  rules:
    - {backendRefs: [{name: green, port: 80}]} # want Broken RouteConflict "of its name"
status:
  parents:
    - parentRef: {name: edge}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
---
kind: HTTPRoute
metadata: {name: one-listener, creationTimestamp: "2025-01-01T00:00:00Z"}
spec:
  parentRefs: [{name: edge, sectionName: http}]
  hostnames: ["d.example.com"]
  rules:
    - {backendRefs: [{name: blue, port: 80}]} # want Healthy
status:
  parents:
    - parentRef: {name: edge, sectionName: http}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
---
kind: HTTPRoute
metadata: {name: another-listener, creationTimestamp: "2025-01-02T00:00:00Z"}
spec:
  parentRefs: [{name: edge, sectionName: alt}]
  hostnames: ["d.example.com"]
  rules:
    - {backendRefs: [{name: green, port: 80}]} # want Healthy
status:
  parents:
    - parentRef: {name: edge, sectionName: alt}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
---
kind: HTTPRoute
metadata: {name: redirect, creationTimestamp: "2025-01-01T00:00:00Z"}
spec:
  parentRefs: [{name: edge, sectionName: http}]
  hostnames: ["e.example.com"]
  rules:
    - {filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]}
status:
  parents:
    - parentRef: {name: edge, sectionName: http}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
---
kind: HTTPRoute
metadata: {name: behind-redirect, creationTimestamp: "2025-01-02T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["e.example.com"]
  rules:
    - {backendRefs: [{name: blue, port: 80}]} # want Healthy
status:
  parents:
    - parentRef: {name: edge}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
---
kind: HTTPRoute
metadata: {name: late-redirect, creationTimestamp: "2025-01-09T00:00:00Z"}
spec:
  parentRefs: [{name: edge, sectionName: http}]
  hostnames: ["b.example.com"]
  rules:
    - {filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]} # want Broken RouteConflict "shop/shadowed"
status:
  parents:
    - parentRef: {name: edge, sectionName: http}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
---
kind: HTTPRoute
metadata: {name: traefik-a, creationTimestamp: "2025-01-01T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["f.example.com"]
  rules:
    - {backendRefs: [{name: blue, port: 80}]} # want Degraded RouteConflict
status:
  parents:
    - parentRef: {name: edge}
      controllerName: traefik.io/gateway-controller
      conditions: [{type: Accepted, status: "True"}]
---
kind: HTTPRoute
metadata: {name: traefik-b, creationTimestamp: "2025-01-02T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["f.example.com"]
  rules:
    - {backendRefs: [{name: green, port: 80}]} # want Degraded RouteConflict
status:
  parents:
    - parentRef: {name: edge}
      controllerName: traefik.io/gateway-controller
      conditions: [{type: Accepted, status: "True"}]
---
kind: GRPCRoute
metadata: {name: grpc-a, creationTimestamp: "2025-01-01T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["g.example.com"]
  rules:
    - {matches: [{method: {service: Cart}}], backendRefs: [{name: blue, port: 80}]} # want Healthy
status:
  parents:
    - parentRef: {name: edge}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
---
kind: GRPCRoute
metadata: {name: grpc-b, creationTimestamp: "2025-01-02T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["g.example.com"]
  rules:
    - {matches: [{method: {service: Cart}}], backendRefs: [{name: green, port: 80}]} # want Broken RouteConflict "g.example.com/Cart/*"
    - {backendRefs: [{name: green, port: 80}]} # want Healthy
status:
  parents:
    - parentRef: {name: edge}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
---
kind: TLSRoute
metadata: {name: tls-a, creationTimestamp: "2025-01-01T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["h.example.com"]
  rules:
    - {backendRefs: [{name: blue, port: 80}]} # want Healthy
status:
  parents:
    - parentRef: {name: edge}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
---
kind: TLSRoute
metadata: {name: tls-b, creationTimestamp: "2025-01-02T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["h.example.com"]
  rules:
    - {backendRefs: [{name: green, port: 80}]} # want Broken RouteConflict "TLSRoute shop/tls-a"
status:
  parents:
    - parentRef: {name: edge}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
---
kind: HTTPRoute
metadata: {name: no-weight}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["i.example.com"]
  rules:
    - {backendRefs: [{name: blue, port: 80, weight: 0}]} # want Idle; Broken NoBackend "weight 0"
status:
  parents:
    - parentRef: {name: edge}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
