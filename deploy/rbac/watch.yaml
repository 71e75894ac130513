# For plumb wait, beside the role of a probe level.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plumb-watch
rules:
  # The objects that name Services. make generate writes these rules.
  - apiGroups: ["admissionregistration.k8s.io"]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [watch]
  - apiGroups: ["apiextensions.k8s.io"]
    resources: [customresourcedefinitions]
    verbs: [watch]
  - apiGroups: ["apiregistration.k8s.io"]
    resources: [apiservices]
    verbs: [watch]
  - apiGroups: ["gateway.networking.k8s.io"]
    resources: [backendtlspolicies, gateways, grpcroutes, httproutes, listenersets, referencegrants, tcproutes, tlsroutes, udproutes]
    verbs: [watch]
  - apiGroups: ["networking.k8s.io"]
    resources: [ingressclasses, ingresses, networkpolicies]
    verbs: [watch]
  - apiGroups: ["route.openshift.io"]
    resources: [routes]
    verbs: [watch]
  - apiGroups: ["traefik.containo.us"]
    resources: [middlewares, tlsoptions]
    verbs: [watch]
  - apiGroups: ["traefik.io"]
    resources: [middlewares, tlsoptions, tlsstores]
    verbs: [watch]
  # What they lead to.
  - apiGroups: [""]
    resources: [services, pods, events]
    verbs: [watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [watch]
  # Workloads tell a scale to zero from a fault.
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [watch]
  # A webhook or a listener may select namespaces by label, and a namespace may limit probes.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  # A controller may listen on the nodes' own ports.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [watch]
