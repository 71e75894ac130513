# For plumb check --probe=call, the default. It grants no dry runs, which RBAC cannot tell from writes.
# Its holder can connect to any port of any pod, past NetworkPolicies.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plumb-probe-call
rules:
  # The objects that name Services. make generate writes these rules.
  - apiGroups: ["admissionregistration.k8s.io"]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list]
  - apiGroups: ["apiextensions.k8s.io"]
    resources: [customresourcedefinitions]
    verbs: [get, list]
  - apiGroups: ["apiregistration.k8s.io"]
    resources: [apiservices]
    verbs: [get, list]
  - apiGroups: ["gateway.networking.k8s.io"]
    resources: [backendtlspolicies, gateways, grpcroutes, httproutes, listenersets, referencegrants, tcproutes, tlsroutes, udproutes]
    verbs: [get, list]
  - apiGroups: ["networking.k8s.io"]
    resources: [ingressclasses, ingresses, networkpolicies]
    verbs: [get, list]
  - apiGroups: ["route.openshift.io"]
    resources: [routes]
    verbs: [get, list]
  - apiGroups: ["traefik.containo.us"]
    resources: [middlewares, tlsoptions]
    verbs: [get, list]
  - apiGroups: ["traefik.io"]
    resources: [middlewares, tlsoptions, tlsstores]
    verbs: [get, list]
  # What they lead to.
  - apiGroups: [""]
    resources: [services, pods]
    verbs: [get, list]
  # Only events say why a pod is stuck in ContainerCreating.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  # Workloads tell a scale to zero from a fault.
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list]
  # To find a namespace that a webhook's selector matches, for the probe annotation, and for listeners that select namespaces by label.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list]
  # Whether the control plane reaches each replica, and its answer. A review is a POST, hence create.
  - apiGroups: [""]
    resources: [pods/proxy]
    verbs: [get, create]
  # Each replica's certificate. SPDY needs create, and WebSocket both.
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
  # Whether a webhook that fails open was skipped in a dry run.
  - nonResourceURLs: [/metrics]
    verbs: [get]
  # To find a controller that listens on the nodes' own ports, and to tell a misspelt node from an idle one in plumb impact.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list]
