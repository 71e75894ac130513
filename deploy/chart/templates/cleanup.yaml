{{/*
The cleanup runs after the controller has lost its rights, so that it cannot write Serving back. It therefore needs its own.

The Job and its rights are one List, and so one hook. If Helm gives up waiting for a hook, it deletes the earlier ones,
which would take the ServiceAccount from a Job that has yet to run.
The items repeat the annotations for tools that expand a List before they look for hooks.
*/}}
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
kind: List
metadata: {{- include "plumb.hook" . | nindent 2 }}
items:
  - apiVersion: v1
    kind: ServiceAccount
    metadata:
      {{- include "plumb.hook" . | nindent 6 }}
      namespace: {{ .Release.Namespace }}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {{- include "plumb.hook" . | nindent 6 }}
    rules: {{- include "plumb.rules" (list . $roles) | nindent 6 }}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {{- include "plumb.hook" . | nindent 6 }}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
    subjects:
      - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace }}}
  - apiVersion: batch/v1
    kind: Job
    metadata:
      {{- include "plumb.hook" . | nindent 6 }}
        helm.sh/hook-weight: "1"
      namespace: {{ .Release.Namespace }}
    spec:
      # Far beyond Helm's timeout, so that a pod which is slow to be scheduled or pulled still runs.
      activeDeadlineSeconds: 3600
      template:
        {{- with .Values.podLabels }}
        metadata:
          labels: {{- toYaml . | nindent 12 }}
        {{- end }}
        spec:
          serviceAccountName: {{ $name }}
          restartPolicy: Never
          {{- include "plumb.pod" . | nindent 10 }}
          containers:
            - name: cleanup
              {{- include "plumb.container" . | nindent 14 }}
              args:
                - cleanup
                - --controllers={{ join "," $controllers }}
{{- end }}
