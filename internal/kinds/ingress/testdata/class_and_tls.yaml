# The class, the address and the TLS entries.
{kind: Settings, probe: none}
---
{kind: IngressClass, metadata: {name: public}, spec: {controller: example.com/public}}
---
{kind: IngressClass, metadata: {name: silent}, spec: {controller: example.com/silent}}
---
kind: Ingress
metadata: {name: tls}
spec:
  ingressClassName: public
  tls:
    - {hosts: [a.example.com], secretName: valid}
    - {hosts: [a.example.com]}
    - {hosts: [a.example.com], secretName: absent} # want Broken SecretNotFound "certificate error for a.example.com"
    - {hosts: [a.example.com], secretName: expired} # want Broken CertificateExpired
    - {hosts: [a.example.com], secretName: expiring} # want AtRisk CertificateExpiring "From then on"
    - {hosts: [a.example.com], secretName: wrong-key} # want Broken CertificateInvalid
    - {hosts: [a.example.com, b.example.com], secretName: valid} # want Broken CertificateNameMismatch "not b.example.com"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
{kind: Secret, metadata: {name: valid}, data: <<secret "valid" "a.example.com">>}
---
{kind: Secret, metadata: {name: expired}, data: <<secret "expired" "a.example.com">>}
---
{kind: Secret, metadata: {name: expiring}, data: <<secret "expiring" "a.example.com">>}
---
{kind: Secret, metadata: {name: wrong-key}, data: <<secret "wrong-key" "a.example.com">>}
---
kind: Ingress
metadata: {name: passed-over}
spec: {ingressClassName: public}
status: {} # want Broken NoAddress "other Ingresses of class public"
---
kind: Ingress
metadata: {name: never-published}
spec: {ingressClassName: silent}
status: {} # want Unverified NoAddress
---
kind: Ingress
metadata: {name: misspelt}
spec: {ingressClassName: pubilc} # want Broken IngressClassNotFound "public and silent"
