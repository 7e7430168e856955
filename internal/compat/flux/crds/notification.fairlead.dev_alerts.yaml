---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: alerts.notification.fairlead.dev
spec:
  group: notification.fairlead.dev
  names:
    categories:
    - fairlead
    kind: Alert
    listKind: AlertList
    plural: alerts
    singular: alert
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.providerRef.name
      name: Provider
      type: string
    - jsonPath: .status.lastDelivery.time
      name: Last attempt
      type: date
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
              eventMetadata:
                additionalProperties:
                  type: string
                type: object
              eventSeverity:
                default: info
                enum:
                - info
                - error
                type: string
              eventSources:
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
                  - message: matchLabels needs the name *
                    rule: self.name == '*' || !has(self.matchLabels)
                maxItems: 1000
                minItems: 1
                type: array
              exclusionList:
                items:
                  type: string
                type: array
              inclusionList:
                items:
                  type: string
                type: array
              providerRef:
                properties:
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              summary:
                maxLength: 255
                type: string
              suspend:
                type: boolean
            required:
            - eventSources
            - providerRef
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
              lastDelivery:
                properties:
                  error:
                    type: string
                  object:
                    type: string
                  reason:
                    type: string
                  time:
                    format: date-time
                    type: string
                required:
                - object
                - reason
                - time
                type: object
              lastHandledReconcileAt:
                type: string
              observedGeneration:
                format: int64
                type: integer
              progress:
                properties:
                  commitStatuses:
                    additionalProperties:
                      type: string
                    type: object
                  events:
                    additionalProperties:
                      type: string
                    type: object
                  plans:
                    additionalProperties:
                      type: string
                    type: object
                  providerUID:
                    type: string
                  warnings:
                    additionalProperties:
                      properties:
                        failed:
                          type: boolean
                        ids:
                          items:
                            type: string
                          type: array
                      required:
                      - ids
                      type: object
                    type: object
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
