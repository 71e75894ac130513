{{/* What the NEG controller adds to the Deployment. */}}
{{- define "plumb.neg.args" -}}
{{- with .Values.neg -}}
{{- $flags := dict "gce-project" .project "gce-network" .network "gce-subnetwork" .subnetwork "gce-endpoint" .endpoint "resync-period" .resyncPeriod "gc-period" .gcPeriod "adopt-ingress-gce" .adoptIngressGCE }}
{{- $args := list }}
{{- range $flag, $value := $flags }}
{{- if $value }}
{{- $args = append $args (printf "--%s=%v" $flag $value) }}
{{- end }}
{{- end }}
{{- toYaml $args }}
{{- end }}
{{- end }}

{{- define "plumb.neg.mount" -}}
env:
  - {name: GOOGLE_APPLICATION_CREDENTIALS, value: /var/run/secrets/google/credentials.json}
volumeMounts:
  - {name: google, mountPath: /var/run/secrets/google, readOnly: true}
{{- end }}

{{- define "plumb.neg.volume" -}}
volumes:
  - name: google
    secret: {secretName: {{ quote .Values.neg.credentialsSecret }}}
{{- end }}
