# A missing Secret, where the controller has another certificate for the host.
{kind: Settings, probe: none}
---
{kind: IngressClass, metadata: {name: nginx}, spec: {controller: k8s.io/ingress-nginx}}
---
{kind: IngressClass, metadata: {name: traefik}, spec: {controller: traefik.io/ingress-controller}}
---
{kind: IngressClass, metadata: {name: other}, spec: {controller: example.com/other}}
---
{kind: Secret, metadata: {name: nginx, namespace: edge}, data: <<secret "valid" "*.nginx.test">>}
---
{kind: Secret, metadata: {name: store, namespace: edge}, data: <<secret "valid" "*.store.test">>}
---
{kind: Secret, metadata: {name: shared, namespace: shop}, data: <<secret "valid" "*.shared.test">>}
---
kind: Pod
metadata: {name: controller, namespace: edge, labels: {app.kubernetes.io/name: ingress-nginx}}
spec: {containers: [{name: controller, args: ["--default-ssl-certificate=$(POD_NAMESPACE)/nginx"]}]}
---
{kind: TLSStore, metadata: {name: default, namespace: edge}, spec: {defaultCertificate: {secretName: store}}}
---
kind: Ingress
metadata: {name: nginx}
spec:
  ingressClassName: nginx
  tls:
    - {hosts: ["a.nginx.test"], secretName: absent} # want Unverified SecretNotFound "edge/nginx"
    - {hosts: ["a.store.test"], secretName: absent} # want Broken SecretNotFound
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: traefik}
spec:
  ingressClassName: traefik
  tls:
    - {hosts: ["a.store.test"], secretName: absent} # want Unverified SecretNotFound "edge/store"
    - {hosts: ["a.shared.test"], secretName: absent} # want Unverified SecretNotFound "shop/shared"
    - {hosts: ["a.nginx.test"], secretName: absent} # want Broken SecretNotFound
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: sharing}
spec:
  ingressClassName: traefik
  tls:
    - {hosts: ["*.shared.test"], secretName: shared}
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: other}
spec:
  ingressClassName: other
  tls:
    - {hosts: ["a.nginx.test"], secretName: absent} # want Broken SecretNotFound
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
