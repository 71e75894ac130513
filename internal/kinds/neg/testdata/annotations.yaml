# What a Service asks for, and what its status says.
{kind: Settings, probe: none}
---
kind: Service
metadata:
  name: current
  annotations:
    cloud.google.com/neg: '{"exposed_ports":{"80":{}}}' # want Healthy
    cloud.google.com/neg-status: '{"network_endpoint_groups":{"80":"a"},"zones":["z"]}'
spec: {ports: [{port: 80, protocol: TCP}]}
---
kind: Service
metadata:
  name: malformed
  annotations:
    cloud.google.com/neg: '{' # want Broken NEGAnnotationInvalid
spec: {ports: [{port: 80, protocol: TCP}]}
---
kind: Service
metadata:
  name: wrong-port
  annotations:
    cloud.google.com/neg: '{"exposed_ports":{"81":{}}}' # want Broken ServicePortNotFound
spec: {ports: [{port: 80, protocol: TCP}]}
---
kind: Service
metadata:
  name: no-status
  annotations: # want Broken NEGStatusMissing
    cloud.google.com/neg: '{"exposed_ports":{"80":{}}}'
spec: {ports: [{port: 80, protocol: TCP}]}
---
kind: Service
metadata:
  name: stale
  annotations:
    cloud.google.com/neg: '{"exposed_ports":{"80":{}}}'
    cloud.google.com/neg-status: '{"network_endpoint_groups":{"81":"a"},"zones":["z"]}' # want Degraded NEGStatusStale "lacks port 80"
spec: {ports: [{port: 80, protocol: TCP}]}
---
kind: Service
metadata:
  name: unused
  annotations:
    cloud.google.com/neg: '{"ingress":true}' # want Idle
spec: {ports: [{port: 80, protocol: TCP}]}
