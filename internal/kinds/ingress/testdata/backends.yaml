# The hops that every kind shares: Service, port and endpoints.
{kind: Settings, probe: none}
---
kind: Ingress
metadata: {name: shop}
spec:
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: /web, backend: {service: {name: web, port: {number: 80}}}} # want Healthy
          - {path: /secure, backend: {service: {name: web, port: {name: https}}}} # want Healthy
          - {path: /wbe, backend: {service: {name: wbe, port: {number: 80}}}} # want Broken ServiceNotFound "if you meant web" "/spec/rules/0/http/paths/2/backend/service/name" !"delete"
          - {path: /no-port, backend: {service: {name: web, port: {number: 81}}}} # want Broken ServicePortNotFound "80 (http) and 443 (https)"
          - {path: /web, backend: {service: {name: web, port: {number: 8080}}}} # want Broken ServicePortNotFound "Change the port in the reference to 80"
          - {path: /crashing, backend: {service: {name: crashing, port: {number: 80}}}} # want Broken PodsNotReady "CrashLoopBackOff in container app"
          - {path: /some, backend: {service: {name: some, port: {number: 80}}}} # want Healthy
          - {path: /stopped, backend: {service: {name: stopped, port: {number: 80}}}} # want Idle ScaledToZero
          - {path: /starting, backend: {service: {name: starting, port: {number: 80}}}} # want Broken PodsNotReady "has not created its pods yet"
          - {path: /refused, backend: {service: {name: refused, port: {number: 80}}}} # want Broken SelectorMatchesNoPods "exceeded quota"
          - {path: /typo, backend: {service: {name: typo, port: {number: 80}}}} # want Broken SelectorMatchesNoPods "Pod crashing-0 has app=crashing"
          - {path: /named, backend: {service: {name: named, port: {number: 80}}}} # want Broken TargetPortNotFound "8080 (web) and 8443 (tls)"
          - {path: /manual, backend: {service: {name: manual, port: {number: 80}}}} # want Broken NoEndpoints "no selector"
          - {path: /published, backend: {service: {name: published, port: {number: 80}}}} # want Degraded PodsNotReady "Some requests to shop.example.com/published fail"
          - {path: /outside, backend: {service: {name: outside, port: {number: 80}}}} # want Unverified "does not follow"
          - {path: /alias, backend: {service: {name: alias, port: {number: 80}}}} # want Broken PodsNotReady "ExternalName for Service shop/crashing"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
{kind: Backend, name: web, replicas: [ok]}
---
{kind: Backend, name: crashing, replicas: [not-ready]}
---
{kind: Backend, name: some, replicas: [ok, not-ready]}
---
{kind: Backend, name: stopped, replicas: []}
---
kind: Deployment
metadata: {name: stopped}
spec: {replicas: 0, selector: {}, template: {metadata: {labels: {app: stopped}}}}
---
{kind: Backend, name: starting, replicas: []}
---
kind: Deployment
metadata: {name: starting}
spec: {selector: {}, template: {metadata: {labels: {app: starting}}}}
---
{kind: Backend, name: refused, replicas: []}
---
kind: Deployment
metadata: {name: refused}
spec: {selector: {}, template: {metadata: {labels: {app: refused}}}}
status: {conditions: [{type: ReplicaFailure, status: "True", message: exceeded quota}]}
---
{kind: Backend, name: typo, replicas: [], service: {spec: {selector: {app: crahsing}}}}
---
{kind: Backend, name: published, replicas: [ok, not-ready], service: {spec: {publishNotReadyAddresses: true}}}
---
{kind: Service, metadata: {name: named}, spec: {selector: {app: web}, ports: [{port: 80, protocol: TCP, targetPort: http}]}}
---
{kind: Service, metadata: {name: manual}, spec: {ports: [{port: 80, protocol: TCP}]}}
---
{kind: Service, metadata: {name: outside}, spec: {type: ExternalName, externalName: example.org}}
---
{kind: Service, metadata: {name: alias}, spec: {type: ExternalName, externalName: crashing.shop.svc.cluster.local}}
---
kind: Ingress
metadata: {name: accepted, annotations: {kubeplumb.io/ignore: ServiceNotFound}}
spec:
  rules:
    - host: accepted.example.com
      http:
        paths:
          - {path: /, backend: {service: {name: gone, port: {number: 80}}}} # want Broken ServiceNotFound ignored
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
