# Ports, weights, certificates and the routers' conditions.
{kind: Settings, probe: none}
---
{kind: Backend, name: web, replicas: [ok]}
---
{kind: Backend, name: crashing, replicas: [not-ready]}
---
{kind: Service, metadata: {name: dns}, spec: {selector: {app: web}, ports: [{port: 53, protocol: UDP, targetPort: 53}]}}
---
kind: Route
metadata: {name: any-port}
spec: {host: a.example.com, to: {kind: Service, name: web}} # want Healthy "router.example.com"
status: {ingress: [{routerName: default, routerCanonicalHostname: router.example.com, conditions: [{type: Admitted, status: "True"}]}]}
---
kind: Route
metadata: {name: port-by-name}
spec: {host: b.example.com, to: {name: web}, port: {targetPort: https}} # want Healthy
status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: "True"}]}]}
---
kind: Route
metadata: {name: port-that-the-service-names-by-name}
spec: {host: c.example.com, to: {name: web}, port: {targetPort: "8443"}} # want Healthy
status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: "True"}]}]}
---
kind: Route
metadata: {name: port-of-the-service}
spec: {host: d.example.com, to: {name: web}, port: {targetPort: 80}} # want Broken ServicePortNotFound "80 (http) → 8080" "a Route takes the pods'"
status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: "True"}]}]}
---
kind: Route
metadata: {name: name-of-the-container-port}
spec: {host: e.example.com, to: {name: web}, port: {targetPort: web}} # want Broken ServicePortNotFound
status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: "True"}]}]}
---
kind: Route
metadata: {name: no-tcp}
spec: {host: f.example.com, to: {name: dns}} # want Broken ServicePortNotFound "no TCP port"
status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: "True"}]}]}
---
kind: Route
metadata: {name: down}
spec: {path: /cart, to: {name: crashing}, port: {targetPort: 8080}} # want Broken PodsNotReady "Requests to made.example.com/cart fail"
status: {ingress: [{routerName: default, host: made.example.com, conditions: [{type: Admitted, status: "True"}]}]}
---
kind: Route
metadata: {name: split}
spec:
  host: split.example.com
  to: {name: web, weight: 10} # want Healthy
  alternateBackends:
    - {name: crashing} # want AtRisk PodsNotReady "to the others"
    - {name: gone, weight: 0} # want Idle ServiceNotFound
status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: "True"}]}]}
---
kind: Route
metadata: {name: only-the-broken-one-has-weight}
spec:
  host: g.example.com
  to: {name: web, weight: 0} # want Idle
  alternateBackends:
    - {name: wbe} # want Broken ServiceNotFound "/spec/alternateBackends/0/name"
status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: "True"}]}]}
---
kind: Route
metadata: {name: no-weight}
spec: {host: h.example.com, to: {name: web, weight: 0}} # want Idle; Broken NoBackend "503"
status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: "True"}]}]}
---
kind: Route
metadata: {name: unseen}
spec: {host: i.example.com, to: {name: web}}
status: {} # want Unverified NoStatus
---
kind: Route
metadata: {name: rejected}
spec: {host: j.example.com, to: {name: web}}
status:
  ingress: # want Broken RouteRejected "ExtendedValidationFailed"; Unverified NotReconciled "Router internal"
    - {routerName: default, conditions: [{type: Admitted, status: "False", reason: ExtendedValidationFailed}]}
    - {routerName: internal, conditions: [{type: Admitted, status: Unknown}]}
---
kind: Route
metadata: {name: rejected-by-one}
spec: {host: k.example.com, to: {name: web}}
status:
  ingress: # want Degraded RouteRejected "through router internal"
    - {routerName: default, conditions: [{type: Admitted, status: "True"}]}
    - {routerName: internal, conditions: [{type: Admitted, status: "False", reason: RouteNotAdmitted}]}
---
kind: Route
metadata: {name: rejected-under-its-old-host}
spec: {host: new.example.com, to: {name: web}}
status:
  ingress: # want Unverified NotReconciled
    - {routerName: default, host: old.example.com, conditions: [{type: Admitted, status: "False", reason: RouteNotAdmitted}]}
---
kind: Route
metadata: {name: certificate}
spec: {host: l.example.com, to: {name: web}, tls: {termination: edge, <<pem "valid" "l.example.com">>}} # want Healthy
status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: "True"}]}]}
---
kind: Route
metadata: {name: wildcard}
spec: {host: w.m.example.com, wildcardPolicy: Subdomain, to: {name: web}, tls: {termination: edge, <<pem "valid" "*.m.example.com">>}} # want Healthy
status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: "True"}]}]}
---
kind: Route
metadata: {name: expired}
spec:
  host: n.example.com
  to: {name: web}
  tls: {termination: reencrypt, <<pem "expired" "n.example.com">>} # want Broken CertificateExpired "certificate error for n.example.com" !"PRIVATE"
status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: "True"}]}]}
---
kind: Route
metadata: {name: other-name}
spec:
  host: o.example.com
  to: {name: web}
  tls: {termination: edge, <<pem "wrong-name" "o.example.com">>} # want Broken CertificateNameMismatch
status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: "True"}]}]}
---
kind: Route
metadata: {name: other-key}
spec:
  host: p.example.com
  to: {name: web}
  tls: {termination: edge, <<pem "wrong-key" "p.example.com">>} # want Broken CertificateInvalid "its key"
status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: "True"}]}]}
---
kind: Route
metadata: {name: external}
spec:
  host: q.example.com
  to: {name: web}
  tls: {termination: edge, externalCertificate: {name: absent}} # want Broken SecretNotFound
status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: "True"}]}]}
---
kind: Route
metadata: {name: claimed}
spec: {host: a.example.com, to: {name: web}}
status:
  ingress: # want Broken RouteConflict "route any-port"
    - routerName: default
      conditions: [{type: Admitted, status: "False", reason: HostAlreadyClaimed, message: route any-port already exposes it and is older}]
---
kind: Route
metadata: {name: short-chain}
spec:
  host: short.example.com
  to: {name: web}
  tls: {termination: edge, <<pem "public-alone" "short.example.com">>} # want Degraded CertificateUntrusted "R3"
status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: "True"}]}]}
---
kind: Route
metadata: {name: chain-beside}
spec:
  host: beside.example.com
  to: {name: web}
  tls: {termination: edge, caCertificate: the intermediate, <<pem "public-alone" "beside.example.com">>}
status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: "True"}]}]}
