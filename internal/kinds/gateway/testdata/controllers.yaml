# One case for each entry in the table of controllers.
{kind: Settings, probe: none}
---
{kind: Backend, name: web, replicas: [ok]}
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
{apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: strip, namespace: shop}}
---
kind: HTTPRoute
metadata: {name: mirror}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["a.example.com"]
  rules:
    - {filters: [{type: RequestMirror, requestMirror: {backendRef: {name: web, port: 80}}}], backendRefs: [{name: web, port: 80}]} # want Broken RouteRejected "no RequestMirror filter" !"still get"; Broken RouteRejected !"still get"
status:
  parents:
    - parentRef: {name: edge}
      controllerName: traefik.io/gateway-controller
      conditions: [{type: Accepted, status: "True"}]
---
kind: HTTPRoute
metadata: {name: mirror-elsewhere}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["b.example.com"]
  rules:
    - {filters: [{type: RequestMirror, requestMirror: {backendRef: {name: web, port: 80}}}], backendRefs: [{name: web, port: 80}]} # want Healthy; Healthy
status:
  parents:
    - parentRef: {name: edge}
      controllerName: example.com/gateway
      conditions: [{type: Accepted, status: "True"}]
---
kind: HTTPRoute
metadata: {name: middlewares}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["c.example.com"]
  rules:
    - {filters: [{type: ExtensionRef, extensionRef: {group: traefik.io, kind: Middleware, name: strip}}], backendRefs: [{name: web, port: 80}]} # want Healthy
    - {matches: [{path: {type: PathPrefix, value: /b}}], filters: [{type: ExtensionRef, extensionRef: {group: traefik.io, kind: Middleware, name: gone}}], backendRefs: [{name: web, port: 80}]} # want Broken ReferenceNotFound "Middleware shop/gone"
status:
  parents:
    - parentRef: {name: edge}
      controllerName: traefik.io/gateway-controller
      conditions: [{type: Accepted, status: "True"}]
---
kind: HTTPRoute
metadata: {name: kong}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["d.example.com"]
  rules:
    - {backendRefs: [{name: web, port: 80}]} # want Healthy
status:
  parents: # want Broken RouteRejected "TranslationError"
    - parentRef: {name: edge}
      controllerName: konghq.com/kic-gateway-controller
      conditions: [{type: Accepted, status: "True"}, {type: Programmed, status: "False", reason: TranslationError}]
---
kind: HTTPRoute
metadata: {name: kong-at-work}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["e.example.com"]
  rules:
    - {backendRefs: [{name: web, port: 80}]} # want Healthy
status:
  parents: # want Unverified NotReconciled
    - parentRef: {name: edge}
      controllerName: konghq.com/kic-gateway-controller
      conditions: [{type: Accepted, status: "True"}, {type: Programmed, status: Unknown, observedGeneration: 1}]
---
kind: HTTPRoute
metadata: {name: gke}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["f.example.com"]
  rules:
    - {backendRefs: [{name: web, port: 80}]} # want Healthy
status:
  parents: # want Broken RouteRejected "Reconciled=False"
    - parentRef: {name: edge}
      controllerName: networking.gke.io/gateway
      conditions: [{type: Accepted, status: "True"}, {type: Reconciled, status: "False", reason: ReconciliationFailed}]
---
kind: HTTPRoute
metadata: {name: gke-done}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["g.example.com"]
  rules:
    - {backendRefs: [{name: web, port: 80}]} # want Healthy
status:
  parents:
    - parentRef: {name: edge}
      controllerName: networking.gke.io/gateway
      conditions: [{type: Accepted, status: "True"}, {type: Reconciled, status: "True"}]
