apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: site, namespace: SITE}
spec:
  gatewayClassName: traefik
  listeners:
    - name: websecure
      hostname: SITE.example.com
      port: 8443
      protocol: HTTPS
      tls: {certificateRefs: [{name: tls}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: site, namespace: SITE}
spec:
  parentRefs: [{name: site, sectionName: websecure}]
  hostnames: [SITE.example.com]
  rules:
    - matches: [{path: {type: PathPrefix, value: /shop}}]
      backendRefs: [{name: site, port: 80}]
