# Pods that are stuck before their containers start.
{kind: Settings, probe: none}
---
{kind: Backend, name: mounts, replicas: []}
---
{kind: Backend, name: pulls, replicas: []}
---
kind: Pod
metadata: {name: mounts-0, labels: {app: mounts}}
status:
  phase: Pending
  initContainerStatuses: [{name: init, state: {waiting: {reason: PodInitializing}}}]
  containerStatuses: [{name: app, state: {waiting: {reason: PodInitializing}}}]
---
kind: Pod
metadata: {name: pulls-0, labels: {app: pulls}}
status: {phase: Pending, containerStatuses: [{name: app, state: {waiting: {reason: ContainerCreating}}}]}
---
kind: Event
metadata: {name: precise}
involvedObject: {uid: Pod/mounts-0}
reason: FailedMount
message: 'MountVolume.SetUp failed for volume "certs" : secret "certs" not found'
lastTimestamp: "2025-01-01T00:00:00Z"
---
kind: Event
metadata: {name: vague}
involvedObject: {uid: Pod/mounts-0}
reason: FailedMount
message: "Unable to attach or mount volumes: timed out waiting for the condition"
lastTimestamp: "2025-01-01T00:02:00Z"
---
{kind: Event, metadata: {name: of-an-earlier-pod}, involvedObject: {name: pulls-0, uid: earlier}, reason: FailedMount, message: not found}
---
kind: Ingress
metadata: {name: shop}
spec:
  ingressClassName: nginx
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: "/a", pathType: Prefix, backend: {service: {name: mounts, port: {number: 80}}}} # want Broken PodsNotReady "secret \"certs\" not found"
          - {path: "/b", pathType: Prefix, backend: {service: {name: pulls, port: {number: 80}}}} # want Broken PodsNotReady "ContainerCreating" !"not found"
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
