{{/* What the NEG controller adds to the Deployment. */}}
{{- define "plumb.neg.args" -}}
{{- with .Values.neg -}}
{{- $flags := dict "gce-project" .project "gce-network" .network "gce-subnetwork" .subnetwork "gce-endpoint" .endpoint "gce-qps" .qps "resync-period" .resyncPeriod "gc-period" .gcPeriod "adopt-ingress-gce" .adoptIngressGCE }}
{{- $args := list }}
{{- range $flag, $value := $flags }}
{{- if $value }}
{{- $args = append $args (printf "--%s=%v" $flag $value) }}
{{- end }}
{{- end }}
{{- toYaml $args }}
{{- end }}
{{- end }}
