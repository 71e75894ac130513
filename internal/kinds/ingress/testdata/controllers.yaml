# One case for each entry in the table of controllers.
{kind: Settings, probe: none}
---
{kind: Backend, name: web, replicas: [ok]}
---
{kind: IngressClass, metadata: {name: nginx}, spec: {controller: k8s.io/ingress-nginx}}
---
{kind: IngressClass, metadata: {name: nginx-inc}, spec: {controller: nginx.org/ingress-controller}}
---
{kind: IngressClass, metadata: {name: aws}, spec: {controller: ingress.k8s.aws/alb}}
---
{kind: IngressClass, metadata: {name: mesh}, spec: {controller: istio.io/ingress-controller}}
---
{kind: IngressClass, metadata: {name: envoy}, spec: {controller: projectcontour.io/ingress-controller}}
---
kind: Ingress
metadata: {name: community}
spec:
  ingressClassName: nginx
  rules:
    - host: community.example.com
      http:
        paths:
          - {path: /, backend: {service: {name: web, port: {number: 8080}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: commercial}
spec:
  ingressClassName: nginx-inc
  rules:
    - host: commercial.example.com
      http:
        paths:
          - {path: /, backend: {service: {name: web, port: {number: 8080}}}} # want Broken ServicePortNotFound
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: guessed, annotations: {kubernetes.io/ingress.class: internal-nginx}}
spec:
  rules:
    - host: guessed.example.com
      http:
        paths:
          - {path: /, backend: {service: {name: web, port: {number: 8080}}}} # want Unverified ServicePortNotFound "ingress-nginx alone"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata:
  name: aws
  annotations:
    alb.ingress.kubernetes.io/actions.split: '{"forwardConfig":{"targetGroups":[{"serviceName":"web","servicePort":80},{"serviceName":"gone","servicePort":80}]}}'
spec:
  ingressClassName: aws
  tls: [{secretName: absent}] # want Unverified SecretNotFound "ACM"
  rules:
    - host: aws.example.com
      http:
        paths:
          - {path: /, backend: {service: {name: split, port: {name: use-annotation}}}} # want Healthy; Broken ServiceNotFound !"--type=json"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: istio}
spec:
  ingressClassName: mesh
  tls: [{secretName: absent}] # want Unverified SecretNotFound "gateway's namespace"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: contour, annotations: {projectcontour.io/tls-cert-namespace: certs}}
spec:
  ingressClassName: envoy
  tls: [{secretName: shared}] # want Unverified "TLSCertificateDelegation"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
{kind: Secret, metadata: {name: shared, namespace: certs}, data: <<secret "valid" "a.example.com">>}
