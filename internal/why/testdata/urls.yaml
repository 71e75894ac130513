# Each backend is named for the requests that it should get.
{kind: IngressClass, metadata: {name: nginx}, spec: {controller: k8s.io/ingress-nginx}}
---
kind: Ingress
metadata: {name: shop}
spec:
  ingressClassName: nginx
  rules:
    - host: "shop.example.com"
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: root}}}
          - {path: "/cart", pathType: Prefix, backend: {service: {name: cart}}}
---
kind: Ingress
metadata: {name: pay}
spec:
  ingressClassName: nginx
  rules:
    - host: "shop.example.com"
      http:
        paths:
          - {path: "/cart/pay", pathType: Exact, backend: {service: {name: pay}}}
---
kind: Ingress
metadata: {name: wildcard}
spec:
  ingressClassName: nginx
  rules:
    - host: "*.example.com"
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: wildcard}}}
---
kind: Ingress
metadata: {name: api, annotations: {nginx.ingress.kubernetes.io/use-regex: "true"}}
spec:
  ingressClassName: nginx
  rules:
    - host: "api.example.com"
      http:
        paths:
          - {path: "/v[0-9]/(.*)", pathType: ImplementationSpecific, backend: {service: {name: pattern}}}
---
kind: Ingress
metadata: {name: catch-all}
spec:
  ingressClassName: nginx
  defaultBackend: {service: {name: catch-all}}
---
kind: Ingress
metadata: {name: traefik}
spec:
  ingressClassName: traefik
  defaultBackend: {service: {name: own-default}}
  rules:
    - host: "traefik.test"
      http:
        paths:
          - {path: "/api", pathType: Prefix, backend: {service: {name: by-letter}}}
---
kind: Ingress
metadata: {name: balancer}
spec:
  ingressClassName: alb
  rules:
    - host: "balancer.test"
      http:
        paths:
          - {path: "/img/*", pathType: ImplementationSpecific, backend: {service: {name: glob}}}
          - {path: "/img/logos/*", pathType: ImplementationSpecific, backend: {service: {name: hidden}}}
---
kind: Gateway
metadata: {name: edge}
spec:
  listeners:
    - {name: http, port: 80, protocol: HTTP}
    - {name: https, port: 443, protocol: HTTPS}
---
kind: HTTPRoute
metadata: {name: app}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["app.routes.test"]
  rules:
    - {matches: [{}], backendRefs: [{name: app}]}
    - {matches: [{path: {value: /v1}}], backendRefs: [{name: v1}]}
    - {matches: [{path: {value: /v1}, queryParams: [{name: beta, value: "1"}]}], backendRefs: [{name: beta}]}
    - {matches: [{path: {value: /v1/a}, headers: [{name: a, value: b}]}], backendRefs: [{name: header}]}
    - {matches: [{path: {value: /v1/a}, method: POST}], backendRefs: [{name: post}]}
    - {matches: [{path: {type: Exact, value: /v1/status}}], backendRefs: [{name: status}]}
---
kind: HTTPRoute
metadata: {name: any}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["*.routes.test"]
  rules:
    - {matches: [{}], backendRefs: [{name: any-route}]}
    - {matches: [{path: {value: /v1/long}}], backendRefs: [{name: any-route}]}
---
kind: HTTPRoute
metadata: {name: secure}
spec:
  parentRefs: [{name: edge, sectionName: https}]
  hostnames: ["secure.routes.test"]
  rules:
    - {matches: [{}], backendRefs: [{name: secure}]}
---
kind: HTTPRoute
metadata: {name: orphan}
spec:
  parentRefs: [{name: gone}]
  hostnames: ["orphan.test"]
  rules:
    - {matches: [{}], backendRefs: [{name: orphan}]}
---
{kind: Route, metadata: {name: console}, spec: {host: console.test, to: {name: console}}}
---
{kind: Route, metadata: {name: admin}, spec: {host: console.test, path: /admin, to: {name: admin}, tls: {termination: edge}}}
