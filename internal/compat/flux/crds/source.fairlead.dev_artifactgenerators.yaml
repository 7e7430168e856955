---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: artifactgenerators.source.fairlead.dev
spec:
  group: source.fairlead.dev
  names:
    categories:
    - fairlead
    kind: ArtifactGenerator
    listKind: ArtifactGeneratorList
    plural: artifactgenerators
    shortNames:
    - ag
    singular: artifactgenerator
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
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
              artifacts:
                items:
                  properties:
                    copy:
                      items:
                        properties:
                          exclude:
                            items:
                              maxLength: 1024
                              type: string
                            maxItems: 100
                            type: array
                          from:
                            maxLength: 1024
                            pattern: ^@[a-z0-9]([a-z0-9_-]*[a-z0-9])?/.*$
                            type: string
                          strategy:
                            enum:
                            - Overwrite
                            - Merge
                            - Extract
                            type: string
                          to:
                            maxLength: 1024
                            pattern: ^@artifact/.*$
                            type: string
                        required:
                        - from
                        - to
                        type: object
                      minItems: 1
                      type: array
                    name:
                      maxLength: 253
                      minLength: 1
                      type: string
                    originRevision:
                      maxLength: 64
                      pattern: ^@[a-z0-9]([a-z0-9_-]*[a-z0-9])?$
                      type: string
                    revision:
                      maxLength: 64
                      pattern: ^@[a-z0-9]([a-z0-9_-]*[a-z0-9])?$
                      type: string
                  required:
                  - copy
                  - name
                  type: object
                maxItems: 1000
                minItems: 1
                type: array
              commonMetadata:
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              pathPattern:
                maxLength: 1024
                pattern: ^@[a-z0-9]([a-z0-9_-]*[a-z0-9])?/.*$
                type: string
              sources:
                items:
                  properties:
                    alias:
                      maxLength: 63
                      pattern: ^[a-z0-9]([a-z0-9_-]*[a-z0-9])?$
                      type: string
                    kind:
                      enum:
                      - GitRepository
                      - OCIRepository
                      - Bucket
                      - HelmChart
                      - ExternalArtifact
                      type: string
                    name:
                      maxLength: 253
                      minLength: 1
                      type: string
                    namespace:
                      maxLength: 63
                      type: string
                  required:
                  - alias
                  - kind
                  - name
                  type: object
                maxItems: 1000
                minItems: 1
                type: array
            required:
            - artifacts
            - sources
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
              inventory:
                items:
                  properties:
                    digest:
                      type: string
                    filename:
                      type: string
                    lastUpdateTime:
                      format: date-time
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    originRevision:
                      type: string
                    pending:
                      properties:
                        digest:
                          pattern: ^sha256:[a-f0-9]{64}$
                          type: string
                        lastUpdateTime:
                          format: date-time
                          type: string
                        metadata:
                          additionalProperties:
                            type: string
                          type: object
                        path:
                          type: string
                        revision:
                          type: string
                        size:
                          format: int64
                          type: integer
                        url:
                          type: string
                      required:
                      - digest
                      - lastUpdateTime
                      - path
                      - revision
                      - url
                      type: object
                    revision:
                      type: string
                    size:
                      format: int64
                      type: integer
                    url:
                      type: string
                  required:
                  - digest
                  - filename
                  - lastUpdateTime
                  - name
                  - namespace
                  - revision
                  - size
                  - url
                  type: object
                type: array
              lastHandledReconcileAt:
                type: string
              observedGeneration:
                format: int64
                type: integer
              observedSources:
                items:
                  properties:
                    digest:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                  required:
                  - digest
                  - kind
                  - name
                  - namespace
                  type: object
                type: array
              observedSourcesDigest:
                type: string
              observedSpecDigest:
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
