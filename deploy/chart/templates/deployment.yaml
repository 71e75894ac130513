{{- $env := default list .Values.extraEnv }}
{{- $mounts := default list .Values.extraVolumeMounts }}
{{- $volumes := default list .Values.extraVolumes }}
{{- if and (has "neg" .Values.controllers) .Values.neg.credentialsSecret }}
{{- $env = prepend $env (dict "name" "GOOGLE_APPLICATION_CREDENTIALS" "value" "/var/run/secrets/google/credentials.json") }}
{{- $mounts = prepend $mounts (dict "name" "google" "mountPath" "/var/run/secrets/google" "readOnly" true) }}
{{- $volumes = prepend $volumes (dict "name" "google" "secret" (dict "secretName" .Values.neg.credentialsSecret)) }}
{{- end }}
{{- $annotations := default dict .Values.podAnnotations }}
{{- with .Values.settings }}
{{- $mounts = prepend $mounts (dict "name" "settings" "mountPath" "/etc/plumb" "readOnly" true) }}
{{- $volumes = prepend $volumes (dict "name" "settings" "configMap" (dict "name" (printf "%s-settings" (include "plumb.name" $)))) }}
{{- /* The controller reads the file once, so a change must restart it. */}}
{{- $annotations = merge (dict "checksum/settings" (toYaml . | sha256sum)) $annotations }}
{{- end }}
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
      labels: {{- merge (include "plumb.labels" . | fromYaml) (default dict .Values.podLabels) | toYaml | nindent 8 }}
      {{- with $annotations }}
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
            {{- if .Values.requestProbes }}
            - --request-probes
            {{- end }}
            {{- if .Values.settings }}
            - --config=/etc/plumb/settings.yaml
            {{- end }}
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
          {{- with $env }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with $mounts }}
          volumeMounts: {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with $volumes }}
      volumes: {{- toYaml . | nindent 8 }}
      {{- end }}
