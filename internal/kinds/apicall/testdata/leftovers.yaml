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
