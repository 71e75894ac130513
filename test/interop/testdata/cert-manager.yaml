# Values for cert-manager's chart.
replicaCount: 0
startupapicheck: {enabled: false}
cainjector:
  image: {repository: lab.example.com/cert-manager-cainjector, tag: lab}
webhook:
  image: {repository: lab.example.com/cert-manager-webhook, tag: lab}
  # A quick probe leaves it less time between being ready and its first request.
  readinessProbe: {initialDelaySeconds: 0, periodSeconds: 1, timeoutSeconds: 10}
  livenessProbe: {timeoutSeconds: 10}
