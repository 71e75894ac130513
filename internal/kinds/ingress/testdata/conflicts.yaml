# Rules that lose their requests to others, and rules that only seem to.
{kind: Settings, probe: none}
---
{kind: Backend, name: blue, replicas: [ok]}
---
{kind: Backend, name: green, replicas: [ok]}
---
{kind: Backend, name: green, namespace: team, replicas: [ok]}
---
{kind: IngressClass, metadata: {name: nginx}, spec: {controller: k8s.io/ingress-nginx}}
---
{kind: IngressClass, metadata: {name: traefik}, spec: {controller: traefik.io/ingress-controller}}
---
{kind: IngressClass, metadata: {name: other}, spec: {controller: example.com/other}}
---
{kind: IngressClass, metadata: {name: alb}, spec: {controller: ingress.k8s.aws/alb}}
---
kind: Ingress
metadata: {name: old, creationTimestamp: "2025-01-01T00:00:00Z"}
spec:
  ingressClassName: nginx
  rules:
    - host: a.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: blue, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: new, namespace: team, creationTimestamp: "2025-01-02T00:00:00Z"}
spec:
  ingressClassName: nginx
  rules:
    - host: a.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: green, port: {number: 80}}}} # want Broken RouteConflict "Ingress shop/old" "it is older"
          - {path: "/api", pathType: Prefix, backend: {service: {name: green, port: {number: 80}}}} # want Healthy
          - {path: "/", pathType: Exact, backend: {service: {name: green, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: same-backend, creationTimestamp: "2025-01-03T00:00:00Z"}
spec:
  ingressClassName: nginx
  rules:
    - host: a.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: blue, port: {name: http}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata:
  name: canary
  creationTimestamp: "2025-01-04T00:00:00Z"
  annotations:
    nginx.ingress.kubernetes.io/canary: "true"
spec:
  ingressClassName: nginx
  rules:
    - host: a.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: green, port: {number: 80}}}} # want Healthy
          - {path: "/alone", pathType: Prefix, backend: {service: {name: green, port: {number: 80}}}} # want Broken RouteRejected "no main rule"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: other-class, creationTimestamp: "2025-01-05T00:00:00Z"}
spec:
  ingressClassName: traefik
  rules:
    - host: a.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: green, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: other-address, creationTimestamp: "2025-01-06T00:00:00Z"}
spec:
  ingressClassName: nginx
  rules:
    - host: a.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: green, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.2}]}}
---
# Among Ingresses of one age, ingress-nginx takes the last name.
kind: Ingress
metadata: {name: twin-a, creationTimestamp: "2025-01-01T00:00:00Z"}
spec:
  ingressClassName: nginx
  rules:
    - host: twins.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: blue, port: {number: 80}}}} # want Broken RouteConflict "of its name"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: twin-b, creationTimestamp: "2025-01-01T00:00:00Z"}
spec:
  ingressClassName: nginx
  rules:
    - host: twins.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: green, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: repeats}
spec:
  ingressClassName: nginx
  rules:
    - host: b.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: blue, port: {number: 80}}}} # want Healthy
          - {path: "/", pathType: Prefix, backend: {service: {name: blue, port: {number: 443}}}} # want Broken RouteConflict "spec.rules[0].http.paths[0]" "comes first"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: either-a, creationTimestamp: "2025-01-01T00:00:00Z"}
spec:
  ingressClassName: traefik
  rules:
    - host: c.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: blue, port: {number: 80}}}} # want Degraded RouteConflict "shop/either-b" "either may win"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: either-b, creationTimestamp: "2025-01-02T00:00:00Z"}
spec:
  ingressClassName: traefik
  rules:
    - host: c.example.com
      http:
        paths:
          - {path: "/", pathType: ImplementationSpecific, backend: {service: {name: green, port: {number: 80}}}} # want Degraded RouteConflict "shop/either-a"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata:
  name: other-port
  annotations:
    traefik.ingress.kubernetes.io/router.entrypoints: internal
spec:
  ingressClassName: traefik
  rules:
    - host: c.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: green, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata:
  name: fallback
  annotations:
    traefik.ingress.kubernetes.io/router.priority: "1"
spec:
  ingressClassName: traefik
  rules:
    - host: c.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: green, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: unknown-a}
spec:
  ingressClassName: other
  rules:
    - host: d.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: blue, port: {number: 80}}}} # want Degraded RouteConflict
          - {path: "/b", pathType: Prefix, backend: {service: {name: blue, port: {number: 80}}}} # want Unverified RouteConflict "annotations"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: unknown-b}
spec:
  ingressClassName: other
  rules:
    - host: d.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: green, port: {number: 80}}}} # want Degraded RouteConflict
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata:
  name: unknown-c
  annotations:
    example.com/header: beta
spec:
  ingressClassName: other
  rules:
    - host: d.example.com
      http:
        paths:
          - {path: "/b", pathType: Prefix, backend: {service: {name: green, port: {number: 80}}}} # want Unverified RouteConflict
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: balancer-a}
spec:
  ingressClassName: alb
  rules:
    - host: e.example.com
      http:
        paths:
          - {path: "/*", pathType: ImplementationSpecific, backend: {service: {name: blue, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.3}]}}
---
kind: Ingress
metadata: {name: balancer-b}
spec:
  ingressClassName: alb
  rules:
    - host: e.example.com
      http:
        paths:
          - {path: "/*", pathType: ImplementationSpecific, backend: {service: {name: green, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.4}]}}
---
kind: Ingress
metadata: {name: star}
spec:
  ingressClassName: nginx
  rules:
    - host: f.example.com
      http:
        paths:
          - {path: "/*", pathType: ImplementationSpecific, backend: {service: {name: blue, port: {number: 80}}}} # want Broken RouteRejected "use-regex"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: star-traefik}
spec:
  ingressClassName: traefik
  rules:
    - host: f.example.com
      http:
        paths:
          - {path: "/*", pathType: ImplementationSpecific, backend: {service: {name: blue, port: {number: 80}}}} # want Broken RouteRejected "letter by letter"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata:
  name: pattern
  annotations:
    nginx.ingress.kubernetes.io/rewrite-target: /$1
spec:
  ingressClassName: nginx
  rules:
    - host: g.example.com
      http:
        paths:
          - {path: "/api/(.*)", pathType: ImplementationSpecific, backend: {service: {name: blue, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: beside-pattern}
spec:
  ingressClassName: nginx
  rules:
    - host: g.example.com
      http:
        paths:
          - {path: "/.*", pathType: ImplementationSpecific, backend: {service: {name: blue, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: in-order}
spec:
  ingressClassName: alb
  rules:
    - host: h.example.com
      http:
        paths:
          - {path: "/img/*", pathType: ImplementationSpecific, backend: {service: {name: green, port: {number: 80}}}} # want Healthy
          - {path: "/*", pathType: ImplementationSpecific, backend: {service: {name: blue, port: {number: 80}}}} # want Healthy
          - {path: "/api/*", pathType: ImplementationSpecific, backend: {service: {name: green, port: {number: 80}}}} # want Broken RouteConflict "paths[1]" "type Prefix"
          - {path: "/docs", pathType: Prefix, backend: {service: {name: green, port: {number: 80}}}} # want Healthy
          - {path: "/a/*", pathType: ImplementationSpecific, backend: {service: {name: blue, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.5}]}}
---
kind: Ingress
metadata: {name: by-length}
spec:
  ingressClassName: gce
  rules:
    - host: h.example.com
      http:
        paths:
          - {path: "/*", pathType: ImplementationSpecific, backend: {service: {name: blue, port: {number: 80}}}} # want Healthy
          - {path: "/api/*", pathType: ImplementationSpecific, backend: {service: {name: green, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.6}]}}
