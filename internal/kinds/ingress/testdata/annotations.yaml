# What annotations name, and what they say in place of a backend.
{kind: Settings, probe: none}
---
{kind: Backend, name: web, replicas: [ok]}
---
{kind: Backend, name: api, replicas: [ok]}
---
{kind: Secret, metadata: {name: staff}}
---
{kind: IngressClass, metadata: {name: nginx}, spec: {controller: k8s.io/ingress-nginx}}
---
{kind: IngressClass, metadata: {name: traefik}, spec: {controller: traefik.io/ingress-controller}}
---
{kind: IngressClass, metadata: {name: other}, spec: {controller: example.com/other}}
---
{kind: IngressClass, metadata: {name: auto}, spec: {controller: eks.amazonaws.com/alb}}
---
{apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: strip.v1, namespace: edge-proxy}}
---
{apiVersion: traefik.containo.us/v1alpha1, kind: Middleware, metadata: {name: old, namespace: shop}}
---
{apiVersion: traefik.io/v1alpha1, kind: TLSOption, metadata: {name: modern, namespace: shop}}
---
kind: Ingress
metadata:
  name: present
  annotations:
    nginx.ingress.kubernetes.io/auth-type: basic
    nginx.ingress.kubernetes.io/auth-secret: staff
    nginx.ingress.kubernetes.io/auth-tls-secret: shop/staff
    nginx.ingress.kubernetes.io/default-backend: web
    nginx.ingress.kubernetes.io/auth-url: https://login.example.com/check
spec:
  ingressClassName: nginx
  rules:
    - host: a.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata:
  name: missing
  annotations:
    nginx.ingress.kubernetes.io/auth-type: basic
    nginx.ingress.kubernetes.io/auth-secret: gone # want Broken SecretNotFound "shop/gone" "503"
    nginx.ingress.kubernetes.io/auth-tls-secret: certs/ca # want Broken SecretNotFound "certs/ca" "403"
    nginx.ingress.kubernetes.io/default-backend: gone # want AtRisk ServiceNotFound
    nginx.ingress.kubernetes.io/auth-url: http://login.auth.svc.cluster.local:4180/ # want Broken ServiceNotFound "auth/login"
spec:
  ingressClassName: nginx
  rules:
    - host: b.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata:
  name: unread
  annotations:
    nginx.ingress.kubernetes.io/auth-secret: gone
    traefik.ingress.kubernetes.io/router.middlewares: shop-gone@kubernetescrd
spec:
  ingressClassName: nginx
  rules:
    - host: c.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata:
  name: unknown
  annotations:
    nginx.ingress.kubernetes.io/auth-tls-secret: shop/gone # want Unverified SecretNotFound "if the controller is ingress-nginx"
spec:
  ingressClassName: other
  rules:
    - host: d.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata:
  name: middlewares
  annotations:
    traefik.ingress.kubernetes.io/router.middlewares: edge-proxy-strip-v1@kubernetescrd, shop-old@kubernetescrd,auth@file
    traefik.ingress.kubernetes.io/router.tls.options: shop-modern@kubernetescrd
spec:
  ingressClassName: traefik
  rules:
    - host: e.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata:
  name: no-middleware
  annotations:
    traefik.ingress.kubernetes.io/router.middlewares: shop-old@kubernetescrd,old@kubernetescrd # want Broken ReferenceNotFound "Middleware old@" "404"
    traefik.ingress.kubernetes.io/router.tls.options: modern # want Broken ReferenceNotFound "names no provider"
spec:
  ingressClassName: traefik
  rules:
    - host: f.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata:
  name: redirect
  annotations:
    nginx.ingress.kubernetes.io/permanent-redirect: https://new.example.com
spec:
  ingressClassName: nginx
  rules:
    - host: g.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: placeholder, port: {number: 80}}}} # want Idle ServiceNotFound "https://new.example.com" !"delete"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata:
  name: ignored-redirect
  annotations:
    nginx.ingress.kubernetes.io/permanent-redirect: https://new.example.com
spec:
  ingressClassName: traefik
  rules:
    - host: g.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: placeholder, port: {number: 80}}}} # want Broken ServiceNotFound
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata:
  name: snippet
  annotations:
    nginx.ingress.kubernetes.io/server-snippet: "return 301 https://new.example.com$request_uri;"
spec:
  ingressClassName: nginx
  rules:
    - host: h.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: placeholder, port: {number: 80}}}} # want Unverified ServiceNotFound "only a placeholder"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata:
  name: guarded-snippet
  annotations:
    nginx.ingress.kubernetes.io/server-snippet: "if ($bad) { set $a 1; return 403; }"
spec:
  ingressClassName: nginx
  rules:
    - host: i.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: placeholder, port: {number: 80}}}} # want Broken ServiceNotFound
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: auto-mode}
spec:
  ingressClassName: auto
  tls: [{secretName: absent}] # want Unverified SecretNotFound "ACM"
  rules:
    - host: j.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata:
  name: gke
  annotations:
    ingress.kubernetes.io/backends: '{"k8s1-0a1b2c3d-shop-web-80-4e5f6a7b":"UNHEALTHY","k8s1-0a1b2c3d-shop-api-80-1e5f6a7b":"HEALTHY"}'
spec:
  ingressClassName: gce
  rules:
    - host: k.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}} # want Broken RouteRejected "UNHEALTHY"
          - {path: "/api", pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}} # want Healthy
          - {path: "/tls", pathType: Prefix, backend: {service: {name: web, port: {number: 443}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: no-class}
spec: {} # want Unverified NoAddress "no IngressClass is the default" "auto, nginx, other"
