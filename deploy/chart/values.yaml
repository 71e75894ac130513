# The controllers to run: health, apiservices, neg. Each brings its own RBAC, and no more.
controllers: [health]

# No image is published. Build one with `make image`; see docs/controller.md.
image:
  repository: plumb-controller
  # Defaults to the chart's appVersion.
  tag: ""
  # Pins the image, as in sha256:0123…; make image prints it.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Every replica traces and serves metrics. One holds the lease and writes.
replicas: 2
# Lets a drain evict only one replica at a time.
podDisruptionBudget: true

# About how often each backend is probed.
probeInterval: 1m

# Has health send requests to the apps behind Ingresses and routes. It grants port-forward to every pod.
requestProbes: false

# Lets health list Secrets and ConfigMaps, to check certificates and CAs. Without it those are Unverified.
# RBAC cannot limit this to TLS Secrets.
readSecrets: false

# The content of a settings file, for health; see docs/settings.md.
settings: {}

# For the neg controller; see docs/neg.md.
neg:
  # The nodes' project, VPC network and subnetwork. Only a network of auto mode needs no subnetwork.
  project: ""
  network: ""
  subnetwork: ""
  # A Secret with Google credentials under credentials.json. Without one, the VM's service account is used.
  credentialsSecret: ""
  # The base URL of the Compute API, if it is not Google's.
  endpoint: ""
  # The most requests a second to that API. 0 means as many as it accepts.
  qps: 0
  resyncPeriod: 10m
  gcPeriod: 2m
  # Takes over the NEGs that ingress-gce made. Leave it on for as long as any of them exists.
  adoptIngressGCE: false

# For the controller's container and pod, as in a pod's spec.
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

serviceAccount:
  annotations: {}

resources:
  requests:
    cpu: 20m
    memory: 128Mi
  limits:
    memory: 512Mi

podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  prometheusRule: false
  # A ConfigMap with the label grafana_dashboard.
  dashboard: false
  # Added to all three.
  labels: {}
