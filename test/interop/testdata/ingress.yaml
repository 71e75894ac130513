apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: site, namespace: SITE}
spec:
  ingressClassName: traefik
  tls: [{hosts: [SITE.example.com], secretName: tls}]
  rules:
    - host: SITE.example.com
      http:
        paths:
          - path: /shop
            pathType: Prefix
            backend: {service: {name: site, port: {number: 80}}}
