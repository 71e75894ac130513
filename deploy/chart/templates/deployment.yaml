apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "plumb.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "plumb.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "plumb.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "plumb.labels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "plumb.name" . }}
      {{- include "plumb.pod" . | nindent 6 }}
      {{- with .Values.affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "plumb.selector" . | nindent 14 }}
      containers:
        - name: controller
          {{- include "plumb.container" . | nindent 10 }}
          args:
            - --controllers={{ join "," .Values.controllers }}
            - --leader-election-namespace={{ .Release.Namespace }}
            - --probe-interval={{ .Values.probeInterval }}
            {{- if has "neg" .Values.controllers }}
            {{- include "plumb.neg.args" . | nindent 12 }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: 8080
            - name: health
              containerPort: 8081
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
      {{- if and (has "neg" .Values.controllers) .Values.neg.credentialsSecret }}
          {{- include "plumb.neg.mount" . | nindent 10 }}
      {{- include "plumb.neg.volume" . | nindent 6 }}
      {{- end }}
