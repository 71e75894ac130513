# Each way of combining a request through the controller with the probes of the backend's replicas.
kind: Backend
namespace: edge
name: proxy
replicas: [ok, ok]
service: {status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}
---
# It shares the address, and has another port.
{kind: Service, metadata: {namespace: dns, name: dns}, spec: {ports: [{port: 53, protocol: TCP}], externalIPs: [192.0.2.1]}}
---
kind: Ingress
metadata: {name: shop}
spec:
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: /a, backend: {service: {name: works, port: {number: 80}}}} # want Healthy end-to-end
          - {path: /b, backend: {service: {name: own-404, port: {number: 80}}}} # want Healthy end-to-end
          - {path: /c, backend: {service: {name: same-404, port: {number: 80}}}} # want Healthy probe
          - {path: /d, backend: {service: {name: login, port: {number: 80}}}} # want Healthy probe
          - {path: /e, backend: {service: {name: allowlist, port: {number: 80}}}} # want Healthy probe
          - {path: /f, backend: {service: {name: proxy-protocol, port: {number: 80}}}} # want Healthy probe
          - {path: /g, backend: {service: {name: no-rights, port: {number: 80}}}} # want Healthy probe
          - {path: /h, backend: {service: {name: no-rights-at-all, port: {number: 80}}}} # want Healthy
          - {path: /i, backend: {service: {name: pod-ip, port: {number: 80}}}} # want Healthy end-to-end
          - {path: /j, backend: {service: {name: pod-ip-firewalled, port: {number: 80}}}} # want Healthy end-to-end
          - {path: /k, backend: {service: {name: not-loaded, port: {number: 80}}}} # want Broken RouteNotServed probe "itself answers 200"
          - {path: /l, backend: {service: {name: not-loaded-api, port: {number: 80}}}} # want Broken RouteNotServed probe "own 404 looks different"
          - {path: /m, backend: {service: {name: half-loaded, port: {number: 80}}}} # want Degraded RouteNotServed end-to-end "1 of its 2 replicas: proxy-1"
          - {path: /n, backend: {service: {name: refuses, port: {number: 80}}}} # want Broken ConnectionRefused probe
          - {path: /o, backend: {service: {name: one-dead, port: {number: 80}}}} # want Degraded ConnectionRefused end-to-end "1 of 3"
          - {path: /p, backend: {service: {name: old-rule-answers, port: {number: 80}}}} # want AtRisk ConnectionRefused end-to-end
          - {path: /q, backend: {service: {name: localhost, port: {number: 80}}}} # want Broken UnreachableFromController probe "localhost only"
          - {path: /r, backend: {service: {name: firewalled, port: {number: 80}}}} # want Broken UnreachableFromController probe "cannot reach them"
          - {path: /s, backend: {service: {name: busy, port: {number: 80}}}} # want Broken BadResponse end-to-end "503"
          - {path: /t, backend: {service: {name: errors, port: {number: 80}}}} # want Unverified BadResponse end-to-end "probe-path"
          - {path: /u, backend: {service: {name: hangs, port: {number: 80}}}} # want Broken ResponseTimeout probe
          - {path: /u2, backend: {service: {name: one-not-probed, port: {number: 80}}}} # want Broken ResponseTimeout probe
          - {path: /v, backend: {service: {name: tls, port: {number: 80}}}} # want Broken UnexpectedTLS probe
          - {path: /w, backend: {service: {name: plain, port: {number: 443}}}} # want Broken NotTLS probe
          - {path: /x, backend: {service: {name: filter-fails, port: {number: 80}}}} # want Broken BadResponse probe "itself answers 200"
          - {path: /y, backend: {service: {name: blip, port: {number: 80}}}} # want Unverified BadResponse end-to-end "the next one worked"
          - {path: /z, backend: {service: {name: dead-proxy, port: {number: 80}}}} # want Degraded ControllerNotReady end-to-end "proxy-1"
          - {path: /za, backend: {service: {name: strict, port: {number: 80}}}} # want Healthy end-to-end
          - {path: /zb, backend: {service: {name: strict-hung, port: {number: 80}}}} # want Degraded ControllerNotReady end-to-end "proxy-1"
          - {path: /zc, backend: {service: {name: strict-no-certificate, port: {number: 80}}}} # want Broken TLSHandshakeFailed probe
          - {path: /exact, pathType: Exact, backend: {service: {name: exact, port: {number: 80}}}} # want Healthy probe
          - {path: /asleep, backend: {service: {name: keda-add-ons-http-interceptor-proxy, port: {number: 80}}}} # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
{kind: Backend, name: strict, replicas: [not-found], through: [strict-404, strict-not-asked]}
---
{kind: Backend, name: strict-hung, replicas: [ok], through: [strict-ok, hangs]}
---
{kind: Backend, name: strict-no-certificate, replicas: [ok], through: [strict-no-certificate]}
---
{kind: Backend, name: works, replicas: [ok]}
---
{kind: Backend, name: own-404, replicas: [not-found], through: [app-404]}
---
{kind: Backend, name: same-404, replicas: [bare-not-found], through: [unknown-host]}
---
{kind: Backend, name: login, replicas: [ok], through: [login]}
---
{kind: Backend, name: allowlist, replicas: [ok], through: [allowlist]}
---
{kind: Backend, name: proxy-protocol, replicas: [ok], through: [proxy-protocol]}
---
{kind: Backend, name: no-rights, replicas: [ok], through: [denied]}
---
{kind: Backend, name: no-rights-at-all, replicas: [denied], through: [denied]}
---
{kind: Backend, name: pod-ip, replicas: [pod-ip-only]}
---
{kind: Backend, name: pod-ip-firewalled, replicas: [refuses-inside]}
---
{kind: Backend, name: not-loaded, replicas: [ok], through: [unknown-host]}
---
{kind: Backend, name: not-loaded-api, replicas: [not-found], through: [unknown-host]}
---
{kind: Backend, name: half-loaded, replicas: [ok], through: [ok, unknown-host]}
---
{kind: Backend, name: refuses, replicas: [refuses], through: ["502"]}
---
{kind: Backend, name: one-dead, replicas: [ok, refuses, ok]}
---
{kind: Backend, name: old-rule-answers, replicas: [refuses]}
---
{kind: Backend, name: localhost, replicas: [localhost-only], through: ["502"]}
---
{kind: Backend, name: firewalled, replicas: [ok], through: [time-out]}
---
{kind: Backend, name: busy, replicas: [busy], through: [app-503]}
---
{kind: Backend, name: errors, replicas: [errors], through: [app-500]}
---
{kind: Backend, name: hangs, replicas: [hangs], through: [time-out]}
---
{kind: Backend, name: one-not-probed, replicas: [hangs, denied], through: [time-out]}
---
{kind: Backend, name: tls, replicas: [tls], through: ["400"]}
---
{kind: Backend, name: plain, replicas: [ok], through: ["500"]}
---
{kind: Backend, name: filter-fails, replicas: [ok], through: ["500"]}
---
{kind: Backend, name: blip, replicas: [ok], through: [502-once]}
---
{kind: Backend, name: dead-proxy, replicas: [ok], through: [ok, refuses]}
---
{kind: Backend, name: exact, replicas: [busy], through: [app-503]}
---
{kind: Backend, name: keda-add-ons-http-interceptor-proxy, replicas: [refuses]}
---
kind: Ingress
metadata: {name: given-path, annotations: {kubeplumb.io/probe-path: /healthz}}
spec:
  rules: [{host: given.example.com, http: {paths: [{path: /, backend: {service: {name: errors, port: {number: 80}}}}]}}] # want Broken BadResponse end-to-end "/healthz"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
kind: Ingress
metadata: {name: spared, annotations: {kubeplumb.io/probe: none}}
spec:
  rules: [{host: spared.example.com, http: {paths: [{path: /, backend: {service: {name: refuses, port: {number: 80}}}}]}}] # want Healthy
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
# A cloud load balancer has no Service, so only the replicas are probed.
kind: Ingress
metadata: {name: cloud}
spec:
  rules:
    - host: cloud.example.com
      http:
        paths:
          - {path: /a, backend: {service: {name: works, port: {number: 80}}}} # want Healthy probe
          - {path: /b, backend: {service: {name: refuses, port: {number: 80}}}} # want Broken ConnectionRefused probe
          - {path: /c, backend: {service: {name: pod-ip-firewalled, port: {number: 80}}}} # want Unverified ConnectionRefused probe
          - {path: /d, backend: {service: {name: localhost, port: {number: 80}}}} # want Broken UnreachableFromController probe
          - {path: /e, backend: {service: {name: tls, port: {number: 80}}}} # want Broken UnexpectedTLS probe
          - {path: /f, backend: {service: {name: tls, port: {number: 443}}}} # want Healthy probe
          - {path: /g, backend: {service: {name: plain, port: {number: 443}}}} # want Healthy probe
status: {loadBalancer: {ingress: [{hostname: lb.example.com}]}}
---
kind: Ingress
metadata: {name: certificates}
spec:
  tls:
    - {hosts: [default.example.com], secretName: absent} # want Healthy probe "another certificate"
    - {hosts: [stale.example.com], secretName: current}
    - {hosts: [none.example.com], secretName: missing} # want Broken SecretNotFound
  rules:
    - {host: default.example.com, http: {paths: [{path: /, backend: {service: {name: good, port: {number: 80}}}}]}} # want Healthy end-to-end
    - {host: stale.example.com, http: {paths: [{path: /, backend: {service: {name: other, port: {number: 80}}}}]}} # want Broken CertificateNameMismatch end-to-end "has not loaded"
    - {host: none.example.com, http: {paths: [{path: /, backend: {service: {name: other, port: {number: 80}}}}]}} # want Healthy end-to-end
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
{kind: Secret, metadata: {name: current}, data: <<secret "valid" "stale.example.com">>}
---
{kind: Backend, name: good, replicas: [ok], serves: valid}
---
{kind: Backend, name: other, replicas: [ok], serves: wrong-name}
---
kind: Ingress
metadata: {namespace: closed, name: policies}
spec:
  rules:
    - host: closed.example.com
      http:
        paths:
          - {path: /a, backend: {service: {name: enforced, port: {number: 80}}}} # want Broken BlockedByNetworkPolicy probe "closed/deny"
          - {path: /b, backend: {service: {name: not-enforced, port: {number: 80}}}} # want Healthy end-to-end
          - {path: /c, backend: {service: {name: not-tried, port: {number: 80}}}} # want Unverified BlockedByNetworkPolicy probe
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
{kind: NetworkPolicy, metadata: {namespace: closed, name: deny}, spec: {podSelector: {}}}
---
{kind: Backend, namespace: closed, name: enforced, replicas: [ok], through: [time-out]}
---
{kind: Backend, namespace: closed, name: not-enforced, replicas: [ok]}
---
{kind: Backend, namespace: closed, name: not-tried, replicas: [ok], through: [denied]}
