{{- define "plumb.name" -}}
{{- ternary .Release.Name (printf "%s-plumb" .Release.Name) (contains "plumb" .Release.Name) | trunc 40 | trimSuffix "-" }}-controller
{{- end }}

{{- define "plumb.selector" -}}
app.kubernetes.io/name: plumb-controller
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "plumb.labels" -}}
{{ include "plumb.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The rules that controller-gen made for the named roles. Takes (list $ names). */}}
{{- define "plumb.rules" -}}
{{- $rules := list }}
{{- range splitList "\n---\n" ((first .).Files.Get "generated/role.yaml") }}
{{- $role := fromYaml . }}
{{- if has $role.metadata.name (last $) }}
{{- $rules = concat $rules $role.rules }}
{{- end }}
{{- end }}
{{- toYaml (uniq $rules) }}
{{- end }}

{{/* What the controller's pod and the cleanup's have in common. It names no user: the image has one, and OpenShift assigns its own. */}}
{{- define "plumb.pod" -}}
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
{{- range $key, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
{{- with $value }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "plumb.container" -}}
{{- $image := printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) -}}
image: {{ compact (list $image .Values.image.digest) | join "@" | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
resources: {{- toYaml .Values.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}
