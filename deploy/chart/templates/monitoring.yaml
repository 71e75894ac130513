{{- define "plumb.monitoringMetadata" -}}
name: {{ include "plumb.name" . }}
namespace: {{ .Release.Namespace }}
labels:
  {{- include "plumb.labels" . | nindent 2 }}
  {{- with .Values.monitoring.labels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
apiVersion: v1
kind: Service
metadata: {{- include "plumb.monitoringMetadata" . | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "plumb.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "plumb.monitoringMetadata" . | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "plumb.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      # Otherwise Prometheus replaces an object's namespace with the controller's.
      honorLabels: true
{{- end }}
{{- if .Values.monitoring.prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "plumb.monitoringMetadata" . | nindent 2 }}
spec: {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "plumb.monitoringMetadata" . | nindent 2 }}
    grafana_dashboard: "1"
data:
  plumb.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
