{{- with .Values.settings }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "plumb.name" $ }}-settings
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "plumb.labels" $ | nindent 4 }}
data:
  settings.yaml: {{ toYaml . | quote }}
{{- end }}
