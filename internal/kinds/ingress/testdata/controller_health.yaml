# What objects alone show of the controller, and of the way from it to the pods.
{kind: Settings, probe: none}
---
{kind: Backend, name: web, replicas: [ok]}
---
{kind: Backend, namespace: edge, name: up, replicas: [ok], service: {status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}}
---
{kind: Namespace, metadata: {name: edge}}
---
{kind: Backend, namespace: edge, name: stopped, replicas: [], service: {status: {loadBalancer: {ingress: [{hostname: lb.example.com}]}}}}
---
{kind: Deployment, metadata: {namespace: edge, name: stopped}, spec: {replicas: 0, selector: {}, template: {metadata: {labels: {app: stopped}}}}}
---
kind: Ingress
metadata: {name: stopped}
spec: {defaultBackend: {service: {name: web, port: {number: 80}}}} # want Broken ControllerNotReady "scaled to zero" "scale deployment/stopped"
status: {loadBalancer: {ingress: [{hostname: lb.example.com}]}}
---
{kind: IngressClass, metadata: {name: named, annotations: {kubeplumb.io/controller-service: edge/stopped}}}
---
kind: Ingress
metadata: {name: named}
spec: {ingressClassName: named, defaultBackend: {service: {name: web, port: {number: 80}}}} # want Broken ControllerNotReady
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
{kind: IngressClass, metadata: {name: misspelt, annotations: {kubeplumb.io/controller-service: stopped}}}
---
kind: Ingress
metadata: {name: misspelt}
spec: {ingressClassName: misspelt, defaultBackend: {service: {name: web, port: {number: 80}}}} # want Unverified "NAMESPACE/NAME"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
{kind: Node, metadata: {name: a}, status: {addresses: [{type: ExternalIP, address: 192.0.2.9}]}}
---
kind: Pod
metadata: {namespace: edge, name: on-host}
spec: {nodeName: a, containers: [{name: proxy, ports: [{containerPort: 8000, hostPort: 80, protocol: TCP}]}]}
status: {phase: Pending}
---
kind: Ingress
metadata: {name: on-host}
spec: {defaultBackend: {service: {name: web, port: {number: 80}}}} # want Broken ControllerNotReady "edge/on-host"
status: {loadBalancer: {ingress: [{ip: 192.0.2.9}]}}
---
kind: Ingress
metadata: {namespace: closed, name: policies}
spec:
  rules:
    - host: closed.example.com
      http:
        paths:
          - {path: /a, backend: {service: {name: denied, port: {number: 80}}}} # want Unverified BlockedByNetworkPolicy "controller in namespace edge to port 8080"
          - {path: /b, backend: {service: {name: admitted, port: {number: 80}}}} # want Healthy
          - {path: /c, backend: {service: {name: service-port, port: {number: 80}}}} # want Unverified BlockedByNetworkPolicy "deny and service-port"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
{kind: NetworkPolicy, metadata: {namespace: closed, name: deny}, spec: {podSelector: {}}}
---
kind: NetworkPolicy
metadata: {namespace: closed, name: admitted}
spec:
  podSelector: {matchLabels: {app: admitted}}
  ingress: [{from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: edge}}}], ports: [{port: web}]}]
---
kind: NetworkPolicy
metadata: {namespace: closed, name: service-port}
spec: {podSelector: {matchLabels: {app: service-port}}, ingress: [{ports: [{port: 80}]}]}
---
{kind: Backend, namespace: closed, name: denied, replicas: [ok]}
---
{kind: Backend, namespace: closed, name: admitted, replicas: [ok]}
---
{kind: Backend, namespace: closed, name: service-port, replicas: [ok]}
---
kind: Ingress
metadata: {name: undeclared}
spec: {defaultBackend: {service: {name: undeclared, port: {number: 80}}}} # want Unverified TargetPortNotFound "declare only 9090"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
{kind: Service, metadata: {name: undeclared}, spec: {selector: {app: undeclared}, ports: [{port: 80, protocol: TCP, targetPort: 80}]}}
---
kind: EndpointSlice
metadata: {name: undeclared, labels: {kubernetes.io/service-name: undeclared}}
addressType: IPv4
ports: [{port: 80}]
endpoints: [{addresses: [10.244.1.1], targetRef: {kind: Pod, name: undeclared}}]
---
{kind: Pod, metadata: {name: undeclared}, spec: {containers: [{name: app, ports: [{containerPort: 9090, protocol: TCP}]}]}}
