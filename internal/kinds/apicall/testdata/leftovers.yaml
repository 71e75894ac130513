# Removal is advised only where nothing is left that could be the backend.
kind: ValidatingWebhookConfiguration
metadata: {name: uninstalled, annotations: {meta.helm.sh/release-name: old}}
webhooks:
  - name: uninstalled.example.com
    clientConfig: {service: {namespace: empty, name: guard}} # want Broken ServiceNotFound "leftover of Helm release old" "kubectl delete"
    rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
---
kind: ValidatingWebhookConfiguration
metadata: {name: renamed-deployment, annotations: {meta.helm.sh/release-name: old}}
webhooks:
  - name: renamed-deployment.example.com
    clientConfig: {service: {namespace: security, name: policy-webhook}} # want Broken ServiceNotFound !"leftover" !"delete"
    rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
---
kind: Deployment
metadata: {namespace: security, name: enforcer}
spec: {selector: {}, template: {metadata: {labels: {run: enforcer}}}}
---
kind: ValidatingWebhookConfiguration
metadata: {name: renamed-service}
webhooks:
  - name: renamed-service.example.com
    clientConfig: {service: {namespace: audit, name: recorder}} # want Broken ServiceNotFound "Service journal has that port" "--type=json"
    rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
---
{kind: Backend, namespace: audit, name: journal, replicas: [ok]}
---
kind: APIService
metadata: {name: v1.moved.example.com}
spec:
  group: moved.example.com
  version: v1
  service: {namespace: empty, name: journal-api} # want Broken ServiceNotFound "/spec/service/namespace" !"kubectl delete"
---
{kind: Backend, namespace: tools, name: journal-api, replicas: [ok]}
---
# Many operators' Services share a name, so only the namespace can show which one was meant.
kind: ValidatingWebhookConfiguration
metadata: {name: mistyped-namespace}
webhooks:
  - name: mistyped-namespace.example.com
    clientConfig: {service: {namespace: quota-sytem, name: webhook-service}} # want Broken ServiceNotFound "namespace to quota-system" !"delete"
    rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
---
{kind: Backend, namespace: backup-system, name: webhook-service, replicas: [ok]}
---
{kind: Backend, namespace: quota-system, name: webhook-service, replicas: [ok]}
---
{kind: Backend, namespace: queue-operator, name: webhook-service, replicas: [ok]}
---
# A namespace runs nothing if its backend is outside the cluster.
kind: ValidatingWebhookConfiguration
metadata: {name: hosted-elsewhere}
webhooks:
  - name: hosted-elsewhere.example.com
    clientConfig: {service: {namespace: hosted, name: scanner}} # want Broken ServiceNotFound "Service vendor" "--type=json" !"delete"
    rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
---
kind: Service
metadata: {namespace: hosted, name: vendor}
spec: {type: ExternalName, externalName: scanner.example.com}
---
# A patch that names a Service without the port would repair nothing.
kind: ValidatingWebhookConfiguration
metadata: {name: only-metrics-left}
webhooks:
  - name: only-metrics-left.example.com
    clientConfig: {service: {namespace: signing, name: signer}} # want Broken ServiceNotFound "signer-metrics" "kubectl edit" !"patch"
    rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
---
kind: Service
metadata: {namespace: signing, name: signer-metrics}
spec: {ports: [{port: 8080, protocol: TCP}]}
