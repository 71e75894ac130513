# Every way of combining the replicas' probes with the API server's own calls.
kind: ValidatingWebhookConfiguration
metadata: {name: policy}
webhooks:
  - name: agree.example.com
    clientConfig: {service: {namespace: shop, name: agree}, caBundle: <<ca>>} # want Healthy end-to-end
    rules: &rules [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
  - name: no-right.example.com
    clientConfig: {service: {namespace: shop, name: no-right}, caBundle: <<ca>>} # want Healthy probe
    rules: *rules
  - name: unprobed.example.com
    clientConfig: {service: {namespace: shop, name: unprobed}, caBundle: <<ca>>} # want Healthy end-to-end
    rules: *rules
  - name: unprobed-fails.example.com
    clientConfig: {service: {namespace: shop, name: unprobed-fails}, caBundle: <<ca>>} # want Broken ConnectionRefused end-to-end
    rules: *rules
  - name: unprobed-hangs.example.com
    clientConfig: {service: {namespace: shop, name: unprobed-hangs}, caBundle: <<ca>>} # want Broken ResponseTimeout end-to-end "Either the backend hangs"
    rules: *rules
  - name: blip.example.com
    clientConfig: {service: {namespace: shop, name: blip}, caBundle: <<ca>>} # want Healthy end-to-end
    rules: *rules
  - name: unverified-blip.example.com
    clientConfig: {service: {namespace: shop, name: unverified-blip}, caBundle: <<ca>>} # want Degraded ResponseTimeout end-to-end "Other calls pass"
    rules: *rules
  - name: network.example.com
    clientConfig: {service: {namespace: shop, name: network}, caBundle: <<ca>>} # want Broken UnreachableFromAPIServer end-to-end "on the way to the Service"
    rules: *rules
  - name: flaky.example.com
    clientConfig: {service: {namespace: shop, name: flaky}, caBundle: <<ca>>} # want Degraded UnreachableFromAPIServer end-to-end
    rules: *rules
  - name: split.example.com
    clientConfig: {service: {namespace: shop, name: split}, caBundle: <<ca>>} # want Degraded UnreachableFromAPIServer end-to-end "several API servers"
    rules: *rules
  - name: some-lucky.example.com
    clientConfig: {service: {namespace: shop, name: some-lucky}, caBundle: <<ca>>} # want Degraded ConnectionRefused probe
    rules: *rules
  - name: some-unlucky.example.com
    clientConfig: {service: {namespace: shop, name: some-unlucky}, caBundle: <<ca>>} # want Degraded ConnectionRefused probe
    rules: *rules
  - name: some-unrelated.example.com
    clientConfig: {service: {namespace: shop, name: some-unrelated}, caBundle: <<ca>>} # want Broken CertificateUntrusted end-to-end
    rules: *rules
  - name: all-fail.example.com
    clientConfig: {service: {namespace: shop, name: all-fail}, caBundle: <<ca>>} # want Broken ConnectionRefused end-to-end
    rules: *rules
  - name: old-connection.example.com
    clientConfig: {service: {namespace: shop, name: old-connection}, caBundle: <<ca>>} # want AtRisk UnreachableFromAPIServer end-to-end "opened earlier"
    rules: *rules
  - name: old-certificate.example.com
    clientConfig: {service: {namespace: shop, name: old-certificate}, caBundle: <<ca>>} # want AtRisk CertificateUntrusted end-to-end "opened earlier"
    rules: *rules
  - name: old-pod.example.com
    clientConfig: {service: {namespace: shop, name: old-pod}, caBundle: <<ca>>} # want Degraded PathNotFound end-to-end "opened earlier"
    rules: *rules
  - name: all-differ.example.com
    clientConfig: {service: {namespace: shop, name: all-differ}, caBundle: <<ca>>} # want Degraded ConnectionRefused end-to-end
    rules: *rules
  - name: host-roots.example.com
    clientConfig: {service: {namespace: shop, name: host-roots}} # want Healthy end-to-end
    rules: *rules
  - name: mutual.example.com
    clientConfig: {service: {namespace: shop, name: mutual}, caBundle: <<ca>>} # want Healthy end-to-end
    rules: *rules
  - name: mesh.example.com
    clientConfig: {service: {namespace: shop, name: mesh}, caBundle: <<ca>>} # want Broken UnreachableFromAPIServer end-to-end "mesh"
    rules: *rules
  - name: real-error.example.com
    clientConfig: {service: {namespace: shop, name: real-error}, caBundle: <<ca>>} # want Broken BadResponse end-to-end
    rules: *rules
  - name: made-up.example.com
    clientConfig: {service: {namespace: shop, name: made-up}, caBundle: <<ca>>} # want Unverified BadResponse probe "no real object to try"
    rules: *rules
  - name: made-up-ruled-out.example.com
    clientConfig: {service: {namespace: shop, name: made-up-ruled-out}, caBundle: <<ca>>} # want Broken BadResponse end-to-end
    rules: *rules
  - name: expiring.example.com
    clientConfig: {service: {namespace: shop, name: expiring}, caBundle: <<ca>>} # want AtRisk CertificateExpiring end-to-end
    rules: *rules
  - name: headless.example.com
    clientConfig: {service: {namespace: shop, name: headless}, caBundle: <<ca>>} # want Unverified ServiceHeadless probe
    rules: *rules
  - name: headless-works.example.com
    clientConfig: {service: {namespace: shop, name: headless-works}, caBundle: <<ca>>} # want Healthy end-to-end
    rules: *rules
  - name: headless-fails.example.com
    clientConfig: {service: {namespace: shop, name: headless-fails}, caBundle: <<ca>>} # want Broken ServiceHeadless end-to-end
    rules: *rules
  - name: skipped.example.com
    clientConfig: {service: {namespace: shop, name: skipped}, caBundle: <<ca>>} # want Broken UnreachableFromAPIServer end-to-end "goes through unchecked"
    rules: *rules
    failurePolicy: Ignore
  - name: skipped-unprobed.example.com
    clientConfig: {service: {namespace: shop, name: skipped-unprobed}, caBundle: <<ca>>} # want Unverified UnreachableFromAPIServer "failing open"
    rules: *rules
    failurePolicy: Ignore
  - name: counted.example.com
    clientConfig: {service: {namespace: shop, name: counted}, caBundle: <<ca>>} # want Healthy probe
    rules: *rules
    failurePolicy: Ignore
---
{kind: Backend, name: agree, replicas: [ok, ok], calls: pass}
---
{kind: Backend, name: no-right, replicas: [ok], calls: denied}
---
{kind: Backend, name: unprobed, replicas: [denied], calls: pass}
---
{kind: Backend, name: unprobed-fails, replicas: [denied], calls: refused}
---
{kind: Backend, name: unprobed-hangs, replicas: [denied], calls: time-out}
---
{kind: Backend, name: blip, replicas: [ok], calls: one-blip}
---
{kind: Backend, name: unverified-blip, replicas: [denied], calls: one-blip}
---
{kind: Backend, name: network, replicas: [ok], calls: time-out}
---
{kind: Backend, name: flaky, replicas: [ok], calls: some-refused}
---
{kind: Backend, name: split, replicas: [ok], calls: split}
---
{kind: Backend, name: some-lucky, replicas: [ok, refuses], calls: pass}
---
{kind: Backend, name: some-unlucky, replicas: [ok, refuses], calls: refused}
---
{kind: Backend, name: some-unrelated, replicas: [ok, refuses], calls: untrusted}
---
{kind: Backend, name: all-fail, replicas: [refuses, refuses], calls: refused}
---
{kind: Backend, name: old-connection, replicas: [firewalled], calls: pass}
---
{kind: Backend, name: old-certificate, replicas: [untrusted], calls: pass}
---
{kind: Backend, name: old-pod, replicas: [not-found, not-found], calls: pass}
---
{kind: Backend, name: all-differ, replicas: [refuses, expired], calls: pass}
---
{kind: Backend, name: host-roots, replicas: [ok], calls: pass}
---
{kind: Backend, name: mutual, replicas: [client-certificate], calls: pass}
---
{kind: Backend, name: mesh, replicas: [behind-mesh], calls: refused}
---
{kind: Backend, name: real-error, replicas: [errors], calls: error}
---
{kind: Backend, name: made-up, replicas: [errors], calls: made-up-fail}
---
{kind: Backend, name: made-up-ruled-out, replicas: [ok], calls: made-up-fail}
---
{kind: Backend, name: expiring, replicas: [expiring], calls: pass}
---
{kind: Backend, name: headless, replicas: [ok], calls: none, service: {spec: {clusterIP: None}}}
---
{kind: Backend, name: headless-works, replicas: [ok], calls: pass, service: {spec: {clusterIP: None}}}
---
{kind: Backend, name: headless-fails, replicas: [ok], calls: headless, service: {spec: {clusterIP: None}}}
---
{kind: Backend, name: skipped, replicas: [ok], calls: skipped}
---
{kind: Backend, name: skipped-unprobed, replicas: [denied], calls: skipped}
---
{kind: Backend, name: counted, replicas: [behind-mesh], calls: counted}
