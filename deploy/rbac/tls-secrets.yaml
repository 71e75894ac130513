# Optional: lets plumb judge the certificates that Ingresses and Gateways name, and tell a stale caBundle from a stale pod.
# It also covers the Secrets that annotations name, and the ConfigMaps that hold the CAs of BackendTLSPolicies.
# RBAC cannot limit this to TLS Secrets, so its holder can read every Secret.
# Prefer a RoleBinding in each namespace that needs it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plumb-tls-secrets
rules:
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [get, list, watch]
