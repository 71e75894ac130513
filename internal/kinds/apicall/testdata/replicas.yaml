# What the probes of one replica show, with no real call to compare.
kind: ValidatingWebhookConfiguration
metadata: {name: policy}
webhooks:
  - name: ok.example.com
    clientConfig: {service: {namespace: shop, name: ok}, caBundle: <<ca>>} # want Healthy probe
    rules: &rules [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
  - name: gone.example.com
    clientConfig: {service: {namespace: shop, name: gone}, caBundle: <<ca>>} # want Broken PodsNotReady probe "no longer exists"
    rules: *rules
  - name: denied.example.com
    clientConfig: {service: {namespace: shop, name: denied}, caBundle: <<ca>>} # want Healthy
    rules: *rules
  - name: refuses.example.com
    clientConfig: {service: {namespace: shop, name: refuses}, caBundle: <<ca>>} # want Broken ConnectionRefused probe "kubectl -n shop logs pod/refuses-0"
    rules: *rules
  - name: firewalled.example.com
    clientConfig: {service: {namespace: shop, name: firewalled}, caBundle: <<ca>>} # want Broken UnreachableFromAPIServer probe "port 8443"
    rules: *rules
  - name: localhost.example.com
    clientConfig: {service: {namespace: shop, name: localhost}, caBundle: <<ca>>} # want Broken UnreachableFromAPIServer probe "not only on localhost"
    rules: *rules
  - name: no-agent.example.com
    clientConfig: {service: {namespace: shop, name: no-agent}, caBundle: <<ca>>} # want Broken UnreachableFromAPIServer probe "Konnectivity" !"no-agent-0"
    rules: *rules
  - name: mesh.example.com
    clientConfig: {service: {namespace: shop, name: mesh}, caBundle: <<ca>>} # want Unverified UnreachableFromAPIServer probe "mesh"
    rules: *rules
  - name: plaintext.example.com
    clientConfig: {service: {namespace: shop, name: plaintext}, caBundle: <<ca>>} # want Broken NotTLS probe
    rules: *rules
  - name: handshake.example.com
    clientConfig: {service: {namespace: shop, name: handshake}, caBundle: <<ca>>} # want Broken TLSHandshakeFailed probe
    rules: *rules
  - name: mutual.example.com
    clientConfig: {service: {namespace: shop, name: mutual}, caBundle: <<ca>>} # want Unverified TLSHandshakeFailed probe "client certificate"
    rules: *rules
  - name: expired.example.com
    clientConfig: {service: {namespace: shop, name: expired}, caBundle: <<ca>>} # want Broken CertificateExpired probe "rollout restart deployment/expired"
    rules: *rules
  - name: expiring.example.com
    clientConfig: {service: {namespace: shop, name: expiring}, caBundle: <<ca>>} # want AtRisk CertificateExpiring probe "When it fails"
    rules: *rules
  - name: early.example.com
    clientConfig: {service: {namespace: shop, name: early}, caBundle: <<ca>>} # want Broken CertificateNotYetValid probe
    rules: *rules
  - name: misnamed.example.com
    clientConfig: {service: {namespace: shop, name: misnamed}, caBundle: <<ca>>} # want Broken CertificateNameMismatch probe "misnamed.shop.svc"
    rules: *rules
  - name: client.example.com
    clientConfig: {service: {namespace: shop, name: client}, caBundle: <<ca>>} # want Broken CertificateInvalid probe
    rules: *rules
  - name: untrusted.example.com
    clientConfig: {service: {namespace: shop, name: untrusted}, caBundle: <<ca>>} # want Broken CertificateUntrusted probe
    rules: *rules
  - name: no-bundle.example.com
    clientConfig: {service: {namespace: shop, name: no-bundle}} # want Broken CABundleMissing probe
    rules: *rules
  - name: hangs.example.com
    clientConfig: {service: {namespace: shop, name: hangs}, caBundle: <<ca>>} # want Broken ResponseTimeout probe "is rejected"
    rules: *rules
  - name: missing-path.example.com
    clientConfig: {service: {namespace: shop, name: missing-path}, caBundle: <<ca>>} # want Broken PathNotFound probe
    rules: *rules
  - name: malformed.example.com
    clientConfig: {service: {namespace: shop, name: malformed}, caBundle: <<ca>>} # want Broken BadResponse probe
    rules: *rules
  - name: errors.example.com
    clientConfig: {service: {namespace: shop, name: errors}, caBundle: <<ca>>} # want Unverified BadResponse probe "made-up review"
    rules: *rules
  - name: one-errors.example.com
    clientConfig: {service: {namespace: shop, name: one-errors}, caBundle: <<ca>>} # want Degraded BadResponse probe "other replicas answer"
    rules: *rules
  - name: one-of-three.example.com
    clientConfig: {service: {namespace: shop, name: one-of-three}, caBundle: <<ca>>} # want Degraded ConnectionRefused probe "1 of 3 replicas" "Now and then"
    rules: *rules
  - name: mixed.example.com
    clientConfig: {service: {namespace: shop, name: mixed}, caBundle: <<ca>>} # want Broken CertificateExpired probe "Also failing: mixed-0 (ConnectionRefused)"
    rules: *rules
  - name: draining.example.com
    clientConfig: {service: {namespace: shop, name: draining}, caBundle: <<ca>>} # want AtRisk PodsNotReady probe "terminating pods still answer"
    rules: *rules
  - name: published.example.com
    clientConfig: {service: {namespace: shop, name: published}, caBundle: <<ca>>} # want Broken PodsNotReady probe "publishNotReadyAddresses"
    rules: *rules
---
{kind: Backend, name: ok, replicas: [ok]}
---
{kind: Backend, name: gone, replicas: [gone]}
---
{kind: Backend, name: denied, replicas: [denied]}
---
{kind: Backend, name: refuses, replicas: [refuses]}
---
{kind: Backend, name: firewalled, replicas: [firewalled]}
---
{kind: Backend, name: localhost, replicas: [localhost-only]}
---
{kind: Backend, name: no-agent, replicas: [no-agent, no-agent]}
---
{kind: Backend, name: mesh, replicas: [behind-mesh]}
---
{kind: Backend, name: plaintext, replicas: [plaintext]}
---
{kind: Backend, name: handshake, replicas: [bad-handshake]}
---
{kind: Backend, name: mutual, replicas: [client-certificate]}
---
{kind: Backend, name: expired, replicas: [expired]}
---
{kind: Backend, name: expiring, replicas: [expiring]}
---
{kind: Backend, name: early, replicas: [not-yet-valid]}
---
{kind: Backend, name: misnamed, replicas: [wrong-name]}
---
{kind: Backend, name: client, replicas: [client-only]}
---
{kind: Backend, name: untrusted, replicas: [untrusted]}
---
{kind: Backend, name: no-bundle, replicas: [ok]}
---
{kind: Backend, name: hangs, replicas: [hangs]}
---
{kind: Backend, name: missing-path, replicas: [not-found]}
---
{kind: Backend, name: malformed, replicas: [malformed]}
---
{kind: Backend, name: errors, replicas: [errors]}
---
{kind: Backend, name: one-errors, replicas: [ok, errors]}
---
{kind: Backend, name: one-of-three, replicas: [ok, refuses, ok]}
---
{kind: Backend, name: mixed, replicas: [refuses, expired, expired]}
---
{kind: Backend, name: draining, replicas: [terminating]}
---
{kind: Backend, name: published, replicas: [not-ready], service: {spec: {publishNotReadyAddresses: true}}}
