# A web app. SITE is its namespace.
apiVersion: apps/v1
kind: Deployment
metadata: {name: site, namespace: SITE}
spec:
  selector:
    matchLabels: {app: site}
  template:
    metadata:
      labels: {app: site}
    spec:
      containers:
        - name: site
          image: lab.example.com/webapp:1
          env:
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          ports: [{name: http, containerPort: 8080}]
          readinessProbe:
            httpGet: {path: /, port: http}
            periodSeconds: 1
            timeoutSeconds: 10
---
apiVersion: v1
kind: Service
metadata: {name: site, namespace: SITE}
spec:
  selector: {app: site}
  ports: [{name: http, port: 80, targetPort: http}]
