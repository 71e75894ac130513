# Waits, from inside the cluster, until the webhooks labelled for a release serve.
# Apply deploy/rbac first, and set the image to one that holds the plumb binary.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: plumb-wait
  namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plumb-wait-probe
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plumb-probe-call}
subjects:
  - {kind: ServiceAccount, name: plumb-wait, namespace: default}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plumb-wait-watch
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plumb-watch}
subjects:
  - {kind: ServiceAccount, name: plumb-wait, namespace: default}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: plumb-wait
  namespace: default
spec:
  backoffLimit: 0
  template:
    spec:
      serviceAccountName: plumb-wait
      restartPolicy: Never
      containers:
        - name: plumb
          image: registry.example.com/plumb
          command: [plumb, wait, -l, app.kubernetes.io/instance=policy, --timeout=5m]
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
