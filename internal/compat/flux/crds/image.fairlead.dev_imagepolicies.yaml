---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: imagepolicies.image.fairlead.dev
spec:
  group: image.fairlead.dev
  names:
    categories:
    - fairlead
    kind: ImagePolicy
    listKind: ImagePolicyList
    plural: imagepolicies
    shortNames:
    - imgpol
    - imagepol
    singular: imagepolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.latestRef.name
      name: Image
      priority: 1
      type: string
    - jsonPath: .status.latestRef.tag
      name: Tag
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Suspended")].status
      name: Suspended
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              allowDowngrade:
                type: boolean
              digestReflectionPolicy:
                default: IfNotPresent
                enum:
                - Always
                - IfNotPresent
                - Never
                type: string
              filterTags:
                properties:
                  extract:
                    maxLength: 256
                    type: string
                  pattern:
                    type: string
                type: object
              imageRepositoryRef:
                properties:
                  name:
                    minLength: 1
                    type: string
                  namespace:
                    type: string
                required:
                - name
                type: object
              interval:
                type: string
                x-kubernetes-validations:
                - message: must be a positive duration, such as 30s or 1h30m
                  rule: duration(self) > duration('0s')
              policy:
                properties:
                  alphabetical:
                    properties:
                      order:
                        default: asc
                        enum:
                        - asc
                        - desc
                        type: string
                    type: object
                  numerical:
                    properties:
                      order:
                        default: asc
                        enum:
                        - asc
                        - desc
                        type: string
                    type: object
                  semver:
                    properties:
                      range:
                        minLength: 1
                        type: string
                    required:
                    - range
                    type: object
                type: object
                x-kubernetes-validations:
                - message: must have exactly one of semver, alphabetical and numerical
                  rule: '[has(self.semver), has(self.alphabetical), has(self.numerical)].exists_one(set,
                    set)'
              suspend:
                type: boolean
            required:
            - imageRepositoryRef
            - policy
            type: object
            x-kubernetes-validations:
            - message: 'interval needs digestReflectionPolicy: Always'
              rule: '!has(self.interval) || self.digestReflectionPolicy == ''Always'''
          status:
            default:
              observedGeneration: -1
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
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
              lastHandledReconcileAt:
                type: string
              latestRef:
                properties:
                  digest:
                    type: string
                  name:
                    type: string
                  tag:
                    type: string
                required:
                - name
                - tag
                type: object
              observedExclusionList:
                items:
                  type: string
                type: array
              observedGeneration:
                format: int64
                type: integer
              observedPreviousRef:
                properties:
                  digest:
                    type: string
                  name:
                    type: string
                  tag:
                    type: string
                required:
                - name
                - tag
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
