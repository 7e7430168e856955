---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: kustomizations.kustomize.fairlead.dev
spec:
  group: kustomize.fairlead.dev
  names:
    categories:
    - fairlead
    kind: Kustomization
    listKind: KustomizationList
    plural: kustomizations
    shortNames:
    - ks
    singular: kustomization
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.sync
      name: Sync
      type: string
    - jsonPath: .status.health
      name: Health
      type: string
    - jsonPath: .status.conditions[?(@.type=="Suspended")].status
      name: Suspended
      type: string
    - jsonPath: .status.plan.id
      name: Plan
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .spec.sourceRef.name
      name: Source
      priority: 1
      type: string
    - jsonPath: .spec.path
      name: Path
      priority: 1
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
              buildMetadata:
                items:
                  enum:
                  - originAnnotations
                  - transformerAnnotations
                  type: string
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
              compatibility:
                enum:
                - Flux
                - None
                type: string
              components:
                items:
                  type: string
                type: array
              createNamespace:
                type: boolean
              decryption:
                properties:
                  ignoreMAC:
                    type: boolean
                  provider:
                    enum:
                    - sops
                    type: string
                  secretRef:
                    properties:
                      name:
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                required:
                - provider
                type: object
              deletionPolicy:
                enum:
                - MirrorPrune
                - Delete
                - WaitForTermination
                - Orphan
                type: string
              dependsOn:
                items:
                  properties:
                    kind:
                      enum:
                      - Kustomization
                      - HelmRelease
                      type: string
                    name:
                      minLength: 1
                      type: string
                    namespace:
                      type: string
                    readyExpr:
                      type: string
                  required:
                  - name
                  type: object
                type: array
              force:
                default: false
                type: boolean
              healthCheckExprs:
                items:
                  properties:
                    apiVersion:
                      minLength: 1
                      type: string
                    current:
                      minLength: 1
                      type: string
                    failed:
                      type: string
                    inProgress:
                      type: string
                    kind:
                      type: string
                  required:
                  - apiVersion
                  - current
                  type: object
                type: array
              healthChecks:
                items:
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      minLength: 1
                      type: string
                    name:
                      minLength: 1
                      type: string
                    namespace:
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              ignore:
                items:
                  properties:
                    paths:
                      items:
                        pattern: ^(/.*)?$
                        type: string
                      minItems: 1
                      type: array
                    target:
                      properties:
                        annotationSelector:
                          type: string
                        group:
                          type: string
                        kind:
                          type: string
                        labelSelector:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        version:
                          type: string
                      type: object
                  required:
                  - paths
                  type: object
                type: array
              ignoreMissingComponents:
                type: boolean
              images:
                items:
                  properties:
                    digest:
                      type: string
                    name:
                      minLength: 1
                      type: string
                    newName:
                      type: string
                    newTag:
                      type: string
                  required:
                  - name
                  type: object
                type: array
              interval:
                type: string
                x-kubernetes-validations:
                - message: must be a positive duration, such as 30s or 1h30m
                  rule: duration(self) > duration('0s')
              kubeConfig:
                properties:
                  secretRef:
                    properties:
                      key:
                        type: string
                      name:
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                required:
                - secretRef
                type: object
              namePrefix:
                maxLength: 200
                type: string
              nameSuffix:
                maxLength: 200
                type: string
              patches:
                items:
                  properties:
                    patch:
                      minLength: 1
                      type: string
                    target:
                      properties:
                        annotationSelector:
                          type: string
                        group:
                          type: string
                        kind:
                          type: string
                        labelSelector:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        version:
                          type: string
                      type: object
                  required:
                  - patch
                  type: object
                type: array
              path:
                type: string
              postBuild:
                properties:
                  substitute:
                    additionalProperties:
                      type: string
                    type: object
                  substituteFrom:
                    items:
                      properties:
                        kind:
                          enum:
                          - Secret
                          - ConfigMap
                          type: string
                        name:
                          maxLength: 253
                          minLength: 1
                          type: string
                        optional:
                          default: false
                          type: boolean
                      required:
                      - kind
                      - name
                      type: object
                    type: array
                  substituteStrategy:
                    enum:
                    - WithVariables
                    - Always
                    type: string
                type: object
              prune:
                type: boolean
              pruneGuard:
                default: Enabled
                enum:
                - Enabled
                - Disabled
                type: string
              retryInterval:
                type: string
                x-kubernetes-validations:
                - message: must be a positive duration, such as 30s or 1h30m
                  rule: duration(self) > duration('0s')
              serviceAccountName:
                maxLength: 253
                type: string
              sourceRef:
                properties:
                  apiVersion:
                    enum:
                    - source.fairlead.dev/v1
                    type: string
                  kind:
                    enum:
                    - GitRepository
                    - OCIRepository
                    - Bucket
                    - ExternalArtifact
                    type: string
                  name:
                    minLength: 1
                    type: string
                  namespace:
                    type: string
                required:
                - kind
                - name
                type: object
              suspend:
                type: boolean
              sync:
                properties:
                  mode:
                    enum:
                    - Automatic
                    - Manual
                    type: string
                  rollback:
                    enum:
                    - Never
                    - OnFailure
                    type: string
                  selfHeal:
                    type: boolean
                  windows:
                    items:
                      properties:
                        duration:
                          type: string
                          x-kubernetes-validations:
                          - message: must be a positive duration, such as 30s or 1h30m
                            rule: duration(self) > duration('0s')
                        kind:
                          enum:
                          - Allow
                          - Deny
                          type: string
                        schedule:
                          maxLength: 200
                          type: string
                          x-kubernetes-validations:
                          - message: must be a cron line of five fields, such as 0
                              22 * * MON-FRI
                            rule: self.matches('^ *([-0-9A-Za-z*?/,]+( +[-0-9A-Za-z*?/,]+){4}|@(yearly|annually|monthly|weekly|daily|midnight|hourly))
                              *$')
                        timeZone:
                          maxLength: 64
                          type: string
                          x-kubernetes-validations:
                          - message: must be an IANA time zone, such as Europe/Berlin
                            rule: self != 'Local' && !self.contains(':') && timestamp('2030-01-01T00:00:00Z').getHours(self)
                              >= 0
                      required:
                      - duration
                      - kind
                      - schedule
                      type: object
                    maxItems: 50
                    type: array
                type: object
              targetNamespace:
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              timeout:
                type: string
                x-kubernetes-validations:
                - message: must be a positive duration, such as 30s or 1h30m
                  rule: duration(self) > duration('0s')
              wait:
                type: boolean
            required:
            - interval
            - prune
            - sourceRef
            type: object
            x-kubernetes-validations:
            - message: createNamespace needs targetNamespace
              rule: '!has(self.createNamespace) || !self.createNamespace || has(self.targetNamespace)'
          status:
            default:
              observedGeneration: -1
            properties:
              admitted:
                properties:
                  applied:
                    type: boolean
                  content:
                    type: string
                  plan:
                    type: string
                required:
                - content
                type: object
              appliedInputs:
                type: string
              changes:
                items:
                  properties:
                    duration:
                      type: string
                    outcome:
                      enum:
                      - Progressing
                      - Succeeded
                      - Failed
                      - RolledBack
                      - Superseded
                      type: string
                    plan:
                      type: string
                    revision:
                      type: string
                    time:
                      format: date-time
                      type: string
                  required:
                  - outcome
                  - revision
                  - time
                  type: object
                type: array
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
              declared:
                properties:
                  appliedVersions:
                    additionalProperties:
                      type: string
                    type: object
                  cluster:
                    properties:
                      host:
                        type: string
                      install:
                        type: string
                      uid:
                        type: string
                    required:
                    - host
                    type: object
                  clusterUnknown:
                    type: boolean
                  generation:
                    format: int64
                    type: integer
                  inputs:
                    items:
                      properties:
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        version:
                          type: string
                      required:
                      - kind
                      - name
                      - namespace
                      type: object
                    type: array
                  objects:
                    format: byte
                    type: string
                  pendingInputs:
                    format: byte
                    type: string
                  unknown:
                    items:
                      properties:
                        affixed:
                          type: boolean
                        child:
                          type: string
                        kind:
                          type: string
                        namespace:
                          type: string
                        paths:
                          items:
                            type: string
                          type: array
                        reason:
                          type: string
                        remote:
                          type: boolean
                        source:
                          properties:
                            kind:
                              type: string
                            name:
                              type: string
                            namespace:
                              type: string
                            version:
                              type: string
                          required:
                          - kind
                          - name
                          - namespace
                          type: object
                        until:
                          format: date-time
                          type: string
                      required:
                      - reason
                      type: object
                    type: array
                required:
                - generation
                type: object
              health:
                enum:
                - Healthy
                - Progressing
                - Degraded
                type: string
              healthDeadline:
                format: date-time
                type: string
              healthy:
                properties:
                  digest:
                    type: string
                  images:
                    items:
                      type: string
                    type: array
                  revision:
                    type: string
                  since:
                    format: date-time
                    type: string
                required:
                - revision
                - since
                type: object
              inventory:
                properties:
                  cluster:
                    properties:
                      host:
                        type: string
                      install:
                        type: string
                      uid:
                        type: string
                    required:
                    - host
                    type: object
                  entries:
                    items:
                      properties:
                        digest:
                          type: string
                        failed:
                          type: boolean
                        id:
                          type: string
                        incomplete:
                          type: boolean
                        keep:
                          type: boolean
                        v:
                          type: string
                      required:
                      - id
                      - v
                      type: object
                    type: array
                  secretNames:
                    items:
                      type: string
                    type: array
                required:
                - entries
                type: object
              lastAppliedArtifactDigest:
                type: string
              lastAppliedOriginRevision:
                type: string
              lastAppliedRevision:
                type: string
              lastApprovedPlanID:
                type: string
              lastAttemptedRevision:
                type: string
              lastHandledReconcileAt:
                type: string
              lastHealthy:
                properties:
                  artifact:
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
                  content:
                    type: string
                required:
                - artifact
                - content
                type: object
              observedGeneration:
                format: int64
                type: integer
              phase:
                enum:
                - AwaitingApproval
                - PreSync
                - Applying
                - Verifying
                - Pruning
                - Succeeded
                - Failed
                - RollingBack
                - RolledBack
                type: string
              plan:
                properties:
                  approved:
                    type: boolean
                  counts:
                    properties:
                      change:
                        type: integer
                      create:
                        type: integer
                      delete:
                        type: integer
                      recreate:
                        type: integer
                    type: object
                  id:
                    type: string
                  objects:
                    items:
                      properties:
                        action:
                          enum:
                          - Create
                          - Change
                          - Delete
                          - Recreate
                          type: string
                        diff:
                          items:
                            properties:
                              after:
                                type: string
                              before:
                                type: string
                              path:
                                type: string
                            required:
                            - path
                            type: object
                          type: array
                        group:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        note:
                          type: string
                        omittedFields:
                          type: integer
                        omittedLines:
                          type: integer
                        problem:
                          type: string
                        uid:
                          type: string
                        unifiedDiff:
                          type: string
                        via:
                          type: string
                      required:
                      - action
                      - kind
                      - name
                      type: object
                    type: array
                  reason:
                    type: string
                  revision:
                    type: string
                  scheduledAt:
                    format: date-time
                    type: string
                  truncated:
                    type: boolean
                required:
                - counts
                - id
                - reason
                type: object
              planPages:
                properties:
                  count:
                    type: integer
                  digest:
                    type: string
                  planID:
                    type: string
                  problem:
                    type: string
                required:
                - digest
                - planID
                type: object
              previousPlanID:
                type: string
              pruneBaseline:
                properties:
                  objects:
                    type: integer
                  path:
                    type: string
                  source:
                    type: string
                required:
                - objects
                type: object
              readySettings:
                type: string
              rolledBack:
                properties:
                  content:
                    type: string
                  created:
                    items:
                      type: string
                    type: array
                  message:
                    type: string
                  revision:
                    type: string
                required:
                - content
                - message
                - revision
                type: object
              rollout:
                properties:
                  artifact:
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
                  created:
                    items:
                      type: string
                    type: array
                  done:
                    type: boolean
                  failed:
                    type: boolean
                  hooks:
                    items:
                      properties:
                        cleanedUp:
                          type: boolean
                        id:
                          type: string
                        message:
                          type: string
                        phase:
                          type: string
                        result:
                          enum:
                          - Running
                          - Succeeded
                          - Failed
                          type: string
                        startTime:
                          format: date-time
                          type: string
                      required:
                      - id
                      - phase
                      - result
                      - startTime
                      type: object
                    type: array
                  number:
                    format: int64
                    type: integer
                required:
                - artifact
                - number
                type: object
              sync:
                enum:
                - Synced
                - OutOfSync
                type: string
              translation:
                items:
                  properties:
                    file:
                      type: string
                    message:
                      type: string
                    object:
                      type: string
                    outcome:
                      enum:
                      - Held
                      - Noted
                      - Skipped
                      type: string
                  required:
                  - message
                  - object
                  - outcome
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name becomes a label value, so it may have at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
