# Hosts without a certificate, and chains that stop short.
{kind: Settings, probe: none}
---
{kind: Backend, name: web, replicas: [ok]}
---
{kind: IngressClass, metadata: {name: nginx}, spec: {controller: k8s.io/ingress-nginx}}
---
{kind: IngressClass, metadata: {name: traefik}, spec: {controller: traefik.io/ingress-controller}}
---
{kind: IngressClass, metadata: {name: other}, spec: {controller: example.com/other}}
---
{kind: Secret, metadata: {name: a}, data: <<secret "valid" "a.example.com">>}
---
{kind: Secret, metadata: {name: wildcard}, data: <<secret "valid" "*.example.com">>}
---
{kind: Secret, metadata: {name: full}, data: <<secret "public" "a.example.com">>}
---
{kind: Secret, metadata: {name: short}, data: <<secret "public-alone" "a.example.com">>}
---
{kind: Secret, metadata: {name: private}, data: <<secret "private-alone" "a.example.com">>}
---
kind: Ingress
metadata: {name: uncovered}
spec:
  ingressClassName: nginx
  tls: [{hosts: [a.example.com], secretName: a}] # want Unverified CertificateNameMismatch "b.example.com"
  rules:
    - host: b.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: no-hosts}
spec:
  ingressClassName: nginx
  tls: [{secretName: a}] # want Unverified CertificateNameMismatch "c.example.com"
  rules:
    - host: c.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: by-certificate}
spec:
  ingressClassName: nginx
  tls: [{hosts: [a.example.com], secretName: wildcard}]
  rules:
    - host: d.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: by-another}
spec:
  ingressClassName: other
  tls: [{hosts: [a.example.com], secretName: a}]
  rules:
    - host: e.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: the-other}
spec:
  ingressClassName: other
  tls: [{hosts: ["*.example.com"], secretName: wildcard}]
  rules:
    - host: f.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: plain}
spec:
  ingressClassName: nginx
  rules:
    - host: g.example.com
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: chains}
spec:
  ingressClassName: nginx
  tls:
    - {hosts: [a.example.com], secretName: full}
    - {hosts: [a.example.com], secretName: private}
    - {hosts: [a.example.com], secretName: short} # want Degraded CertificateUntrusted "R3" "full chain"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
