# What plumb may not read is Unverified, never missing.
{kind: Settings, probe: none, forbidden: [endpointslices, secrets]}
---
{kind: Backend, name: web, replicas: [ok]}
---
kind: Ingress
metadata: {name: shop}
spec:
  tls: [{secretName: absent}] # want Unverified Forbidden
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: /, backend: {service: {name: web, port: {number: 80}}}} # want Unverified Forbidden
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
