---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: apiservicesets.kubeplumb.io
spec:
  group: kubeplumb.io
  names:
    kind: APIServiceSet
    listKind: APIServiceSetList
    plural: apiservicesets
    singular: apiserviceset
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.managementState
      name: State
      type: string
    - jsonPath: .status.conditions[?(@.type=="APIServicesAvailable")].status
      name: Available
      type: string
    - jsonPath: .status.conditions[?(@.type=="APIServicesAvailable")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="APIServicesAvailable")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: APIServiceSet lists APIServices to register once their backends
          are ready.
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
          spec:
            default: {}
            description: APIServiceSetSpec is the desired state of a set.
            properties:
              apiServices:
                description: The APIServices, each named <version>.<group>.
                items:
                  description: APIServiceTemplate describes one APIService.
                  properties:
                    adopt:
                      description: |-
                        Takes over an existing APIService that has no other owner, and the same Service, port and insecureSkipTLSVerify.
                        It keeps its caBundle. The set never deletes it, and releases it instead.
                      type: boolean
                    metadata:
                      description: TemplateMetadata holds labels and annotations for
                        the APIService. Those that others add are kept.
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          type: object
                        labels:
                          additionalProperties:
                            type: string
                          type: object
                          x-kubernetes-validations:
                          - message: the automanaged label belongs to the API server
                            rule: '!(''kube-aggregator.kubernetes.io/automanaged''
                              in self)'
                      type: object
                    spec:
                      description: APIServiceSpec has the fields of an APIService's
                        spec, and the API server's rules for them.
                      properties:
                        caBundle:
                          description: The CAs, in PEM, that sign the backend's certificate.
                            Leave it out for an injector to fill in.
                          format: byte
                          type: string
                        group:
                          default: ""
                          maxLength: 253
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                          type: string
                        groupPriorityMinimum:
                          format: int32
                          maximum: 20000
                          minimum: 1
                          type: integer
                        insecureSkipTLSVerify:
                          type: boolean
                        service:
                          description: The backend. Without one, the API server serves
                            the API itself.
                          properties:
                            name:
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            namespace:
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            port:
                              description: 443 if left out.
                              format: int32
                              maximum: 65535
                              minimum: 1
                              type: integer
                          required:
                          - name
                          - namespace
                          type: object
                        version:
                          maxLength: 63
                          pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        versionPriority:
                          format: int32
                          maximum: 1000
                          minimum: 1
                          type: integer
                      required:
                      - groupPriorityMinimum
                      - version
                      - versionPriority
                      type: object
                      x-kubernetes-validations:
                      - message: insecureSkipTLSVerify may not be true with a caBundle
                        rule: '!(has(self.insecureSkipTLSVerify) && self.insecureSkipTLSVerify
                          && has(self.caBundle) && size(self.caBundle) > 0)'
                      - message: caBundle and insecureSkipTLSVerify need a service
                        rule: has(self.service) || !(has(self.insecureSkipTLSVerify)
                          && self.insecureSkipTLSVerify || has(self.caBundle) && size(self.caBundle)
                          > 0)
                      - message: only v1 may have an empty group
                        rule: size(self.group) > 0 || self.version == 'v1'
                  required:
                  - spec
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: each group and version may be listed once
                  rule: self.all(a, self.exists_one(b, a.spec.version == b.spec.version
                    && a.spec.group == b.spec.group))
              managementState:
                default: Managed
                description: |-
                  Managed registers the APIServices and repairs them. Unmanaged touches nothing, even when the set is deleted.
                  Removed deletes those that the set created. Any other value changes nothing, and gives a warning event.
                maxLength: 256
                type: string
            type: object
          status:
            description: APIServiceSetStatus is the observed state of a set. It is
              updated only while the set is Managed or Removed.
            properties:
              conditions:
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
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
              owned:
                description: The APIServices that the set registered or adopted, and
                  still owns.
                items:
                  description: OwnedAPIService identifies an APIService. The UID distinguishes
                    it from a later one of the same name.
                  properties:
                    adopted:
                      description: Set if the APIService was there before the set
                        took it over.
                      type: boolean
                    name:
                      type: string
                    uid:
                      description: |-
                        UID is a type that holds unique ID values, including UUIDs.  Because we
                        don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                        intent and helps make sure that UIDs and names do not get conflated.
                      type: string
                  required:
                  - name
                  - uid
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
