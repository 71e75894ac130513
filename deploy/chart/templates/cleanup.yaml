{{/* The cleanup runs after the controller has lost its rights, so that it cannot write Serving back. It therefore needs its own. */}}
{{- define "plumb.hook" -}}
name: {{ include "plumb.name" . }}-cleanup
annotations:
  helm.sh/hook: post-delete
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
{{- $name := printf "%s-cleanup" (include "plumb.name" .) }}
{{- $controllers := list }}
{{- $roles := list }}
{{- range .Values.controllers }}
{{- if has . (list "health" "apiservices") }}
{{- $controllers = append $controllers . }}
{{- $roles = append $roles (printf "%s-cleanup" .) }}
{{- end }}
{{- end }}
{{- if $controllers }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "plumb.hook" . | nindent 2 }}
  namespace: {{ .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "plumb.hook" . | nindent 2 }}
rules: {{- include "plumb.rules" (list . $roles) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "plumb.hook" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "plumb.hook" . | nindent 2 }}
    helm.sh/hook-weight: "1"
  namespace: {{ .Release.Namespace }}
spec:
  backoffLimit: 3
  activeDeadlineSeconds: 240
  template:
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      {{- include "plumb.pod" . | nindent 6 }}
      containers:
        - name: cleanup
          {{- include "plumb.container" . | nindent 10 }}
          args:
            - cleanup
            - --controllers={{ join "," $controllers }}
{{- end }}
