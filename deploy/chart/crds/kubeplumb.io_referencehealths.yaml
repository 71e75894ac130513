---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: referencehealths.kubeplumb.io
spec:
  group: kubeplumb.io
  names:
    kind: ReferenceHealth
    listKind: ReferenceHealthList
    plural: referencehealths
    singular: referencehealth
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.total.healthy
      name: Healthy
      type: integer
    - jsonPath: .status.total.idle
      name: Idle
      priority: 1
      type: integer
    - jsonPath: .status.total.unverified
      name: Unverified
      type: integer
    - jsonPath: .status.total.atRisk
      name: At-Risk
      type: integer
    - jsonPath: .status.total.degraded
      name: Degraded
      type: integer
    - jsonPath: .status.total.broken
      name: Broken
      type: integer
    - jsonPath: .status.worst
      name: Worst
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ReferenceHealth summarizes every reference to a Service in the
          cluster. The controller creates and writes it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          status:
            description: ReferenceHealthStatus is the health of all references. Its
              size is bounded, however much is broken.
            properties:
              conditions:
                description: One condition for each kind of webhook. True means a
                  fault, and the message has a line for each webhook.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              failingOpen:
                description: 'A line for each failing webhook with failurePolicy:
                  Ignore. These set no condition to True.'
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              kinds:
                items:
                  description: KindSummary summarizes one kind of referring object.
                  properties:
                    atRisk:
                      format: int32
                      type: integer
                    broken:
                      format: int32
                      type: integer
                    degraded:
                      format: int32
                      type: integer
                    findings:
                      description: The worst references that are Unverified or worse.
                      items:
                        description: Finding is a short form of a result of plumb
                          check.
                        properties:
                          ignored:
                            description: Set when the annotation kubeplumb.io/ignore
                              lists the reason.
                            type: boolean
                          message:
                            type: string
                          name:
                            type: string
                          namespace:
                            type: string
                          reason:
                            description: The root cause, which plumb explain describes.
                            type: string
                          subject:
                            description: A webhook's name, or an Ingress's host and
                              path.
                            type: string
                          verdict:
                            enum:
                            - Unverified
                            - AtRisk
                            - Degraded
                            - Broken
                            type: string
                        required:
                        - name
                        - verdict
                        type: object
                      maxItems: 20
                      type: array
                      x-kubernetes-list-type: atomic
                    healthy:
                      format: int32
                      type: integer
                    idle:
                      format: int32
                      type: integer
                    kind:
                      type: string
                    omitted:
                      description: How many further findings were left out of the
                        list.
                      format: int32
                      type: integer
                    unverified:
                      format: int32
                      type: integer
                  required:
                  - atRisk
                  - broken
                  - degraded
                  - healthy
                  - idle
                  - kind
                  - unverified
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - kind
                x-kubernetes-list-type: map
              total:
                description: References of every kind, by verdict.
                properties:
                  atRisk:
                    format: int32
                    type: integer
                  broken:
                    format: int32
                    type: integer
                  degraded:
                    format: int32
                    type: integer
                  healthy:
                    format: int32
                    type: integer
                  idle:
                    format: int32
                    type: integer
                  unverified:
                    format: int32
                    type: integer
                required:
                - atRisk
                - broken
                - degraded
                - healthy
                - idle
                - unverified
                type: object
              worst:
                description: The worst finding, in a few words.
                type: string
            type: object
        type: object
        x-kubernetes-validations:
        - message: the only ReferenceHealth is named cluster
          rule: self.metadata.name == 'cluster'
    served: true
    storage: true
    subresources:
      status: {}
