# Optional, beside a probe role: what plumb why reads around a fault.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plumb-why
rules:
  # Recent warnings, and what keeps a namespace Terminating.
  - apiGroups: [""]
    resources: [events, namespaces]
    verbs: [get, list]
  # A policy may be why the API server cannot reach a pod.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
  # The other workloads that a webhook may block are in the probe roles.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list]
