# Removal is advised only for an Ingress that a release left behind in a namespace which runs nothing.
{kind: Settings, probe: none}
---
kind: Ingress
metadata: {name: left, namespace: a, annotations: {meta.helm.sh/release-name: old}}
spec:
  rules:
    - host: left.example.com
      http:
        paths:
          - {path: /, backend: {service: {name: gone, port: {number: 80}}}} # want Broken ServiceNotFound "leftover of Helm release old" "delete ingress/left"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: by-hand, namespace: b}
spec:
  rules:
    - host: by-hand.example.com
      http:
        paths:
          - {path: /, backend: {service: {name: gone, port: {number: 80}}}} # want Broken ServiceNotFound !"delete"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: customized, namespace: c, annotations: {meta.helm.sh/release-name: old, example.com/redirect: "https://example.org"}}
spec:
  rules:
    - host: customized.example.com
      http:
        paths:
          - {path: /, backend: {service: {name: gone, port: {number: 80}}}} # want Broken ServiceNotFound !"delete"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: renamed, namespace: d, annotations: {meta.helm.sh/release-name: old}}
spec:
  rules:
    - host: renamed.example.com
      http:
        paths:
          - {path: /, backend: {service: {name: frontend, port: {number: 80}}}} # want Broken ServiceNotFound "Service storefront has that port" "--type=json" !"delete"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
{kind: Backend, namespace: d, name: storefront, replicas: [ok]}
