# An operator laid out as a Kubebuilder project is, with cert-manager for its certificate.
apiVersion: v1
kind: ServiceAccount
metadata: {name: widgets, namespace: widgets}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.widgets.example.com
  annotations: {cert-manager.io/inject-ca-from: widgets/serving-cert}
spec:
  group: widgets.example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        service: {name: widgets-webhook-service, namespace: widgets, path: /convert}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [size]
              properties: {size: {type: string}, color: {type: string}}
    - name: v2
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [width, height]
              properties: {width: {type: integer}, height: {type: integer}, color: {type: string}}
---
apiVersion: v1
kind: Service
metadata: {name: widgets-webhook-service, namespace: widgets}
spec:
  selector: {control-plane: controller-manager}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: widgets, namespace: widgets}
spec:
  selector:
    matchLabels: {control-plane: controller-manager}
  template:
    metadata:
      labels: {control-plane: controller-manager}
    spec:
      serviceAccountName: widgets
      containers:
        - name: manager
          image: lab.example.com/operator:lab
          args: [--webhook-cert-path=/etc/webhook-certs]
          ports: [{name: webhook-server, containerPort: 9443}]
          readinessProbe:
            httpGet: {path: /readyz, port: 8081}
            periodSeconds: 1
            timeoutSeconds: 10
          volumeMounts: [{name: webhook-certs, mountPath: /etc/webhook-certs, readOnly: true}]
      volumes:
        - name: webhook-certs
          secret: {secretName: webhook-server-cert}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: serving-cert, namespace: widgets}
spec:
  dnsNames: [widgets-webhook-service.widgets.svc]
  issuerRef: {kind: Issuer, name: selfsigned-issuer}
  secretName: webhook-server-cert
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: widgets
  annotations: {cert-manager.io/inject-ca-from: widgets/serving-cert}
webhooks:
  - name: mwidget-v1.kb.io
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 5
    clientConfig:
      service: {name: widgets-webhook-service, namespace: widgets, path: /mutate-widgets-example-com-v1-widget}
    rules:
      - {apiGroups: [widgets.example.com], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [widgets]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: widgets
  annotations: {cert-manager.io/inject-ca-from: widgets/serving-cert}
webhooks:
  - name: vwidget-v1.kb.io
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 5
    clientConfig:
      service: {name: widgets-webhook-service, namespace: widgets, path: /validate-widgets-example-com-v1-widget}
    rules:
      - {apiGroups: [widgets.example.com], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [widgets]}
