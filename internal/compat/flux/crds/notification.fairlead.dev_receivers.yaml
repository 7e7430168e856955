---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: receivers.notification.fairlead.dev
spec:
  group: notification.fairlead.dev
  names:
    categories:
    - fairlead
    kind: Receiver
    listKind: ReceiverList
    plural: receivers
    singular: receiver
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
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
              events:
                items:
                  type: string
                type: array
              interval:
                default: 10m
                type: string
                x-kubernetes-validations:
                - message: must be a positive duration, such as 30s or 1h30m
                  rule: duration(self) > duration('0s')
              resources:
                items:
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      enum:
                      - GitRepository
                      - OCIRepository
                      - Bucket
                      - HelmRepository
                      - HelmChart
                      - ArtifactGenerator
                      - ExternalArtifact
                      - Kustomization
                      - HelmRelease
                      - ImageRepository
                      - ImagePolicy
                      - ImageUpdateAutomation
                      type: string
                    matchLabels:
                      additionalProperties:
                        type: string
                      type: object
                    name:
                      maxLength: 253
                      pattern: ^(\*|[a-z0-9][-a-z0-9.]*)$
                      type: string
                    namespace:
                      maxLength: 63
                      pattern: ^[-a-z0-9]*$
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: must be a source or an ImageRepository; what depends
                      on it follows by itself
                    rule: self.kind in ['GitRepository', 'OCIRepository', 'Bucket',
                      'HelmRepository', 'HelmChart', 'ArtifactGenerator', 'ExternalArtifact',
                      'ImageRepository']
                  - message: matchLabels needs the name *
                    rule: self.name == '*' || !has(self.matchLabels)
                maxItems: 1000
                minItems: 1
                type: array
              secretRef:
                properties:
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              suspend:
                type: boolean
              type:
                enum:
                - generic
                - generic-hmac
                - github
                - gitlab
                - bitbucket
                - dockerhub
                - harbor
                - quay
                - nexus
                type: string
            required:
            - resources
            - secretRef
            - type
            type: object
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
              observedGeneration:
                format: int64
                type: integer
              webhookPath:
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
