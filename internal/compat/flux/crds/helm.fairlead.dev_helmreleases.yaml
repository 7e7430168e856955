---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: helmreleases.helm.fairlead.dev
spec:
  group: helm.fairlead.dev
  names:
    categories:
    - fairlead
    kind: HelmRelease
    listKind: HelmReleaseList
    plural: helmreleases
    shortNames:
    - hr
    singular: helmrelease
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
              chart:
                properties:
                  metadata:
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
                  spec:
                    properties:
                      chart:
                        maxLength: 2048
                        minLength: 1
                        type: string
                      ignoreMissingValuesFiles:
                        type: boolean
                      interval:
                        type: string
                        x-kubernetes-validations:
                        - message: must be a positive duration, such as 30s or 1h30m
                          rule: duration(self) > duration('0s')
                      reconcileStrategy:
                        enum:
                        - ChartVersion
                        - Revision
                        type: string
                      sourceRef:
                        properties:
                          apiVersion:
                            enum:
                            - source.fairlead.dev/v1
                            type: string
                          kind:
                            enum:
                            - HelmRepository
                            - GitRepository
                            - Bucket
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
                      valuesFiles:
                        items:
                          type: string
                        type: array
                      verify:
                        properties:
                          provider:
                            default: cosign
                            enum:
                            - cosign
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
                        - secretRef
                        type: object
                      version:
                        default: '*'
                        type: string
                    required:
                    - chart
                    - sourceRef
                    type: object
                required:
                - spec
                type: object
              chartRef:
                properties:
                  apiVersion:
                    enum:
                    - source.fairlead.dev/v1
                    type: string
                  kind:
                    enum:
                    - OCIRepository
                    - HelmChart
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
              driftDetection:
                properties:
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
                  mode:
                    enum:
                    - enabled
                    - warn
                    - disabled
                    type: string
                type: object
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
              install:
                properties:
                  crds:
                    enum:
                    - Skip
                    - Create
                    - CreateReplace
                    type: string
                  createNamespace:
                    type: boolean
                  disableHooks:
                    type: boolean
                  disableOpenAPIValidation:
                    type: boolean
                  disableSchemaValidation:
                    type: boolean
                  disableTakeOwnership:
                    type: boolean
                  disableWait:
                    type: boolean
                  disableWaitForJobs:
                    type: boolean
                  remediation:
                    properties:
                      ignoreTestFailures:
                        type: boolean
                      remediateLastFailure:
                        type: boolean
                      retries:
                        type: integer
                    type: object
                  replace:
                    type: boolean
                  serverSideApply:
                    type: boolean
                  strategy:
                    properties:
                      name:
                        enum:
                        - RemediateOnFailure
                        - RetryOnFailure
                        type: string
                      retryInterval:
                        type: string
                        x-kubernetes-validations:
                        - message: must be a positive duration, such as 30s or 1h30m
                          rule: duration(self) > duration('0s')
                    required:
                    - name
                    type: object
                  timeout:
                    type: string
                    x-kubernetes-validations:
                    - message: must be a positive duration, such as 30s or 1h30m
                      rule: duration(self) > duration('0s')
                type: object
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
              maxHistory:
                minimum: 0
                type: integer
              postRenderStrategy:
                enum:
                - nohooks
                - combined
                - separate
                type: string
              postRenderers:
                items:
                  properties:
                    kustomize:
                      properties:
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
                      type: object
                  type: object
                type: array
              pruneGuard:
                default: Enabled
                enum:
                - Enabled
                - Disabled
                type: string
              releaseName:
                maxLength: 53
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              rollback:
                properties:
                  cleanupOnFail:
                    type: boolean
                  disableHooks:
                    type: boolean
                  disableWait:
                    type: boolean
                  disableWaitForJobs:
                    type: boolean
                  force:
                    type: boolean
                  serverSideApply:
                    enum:
                    - enabled
                    - disabled
                    - auto
                    type: string
                  timeout:
                    type: string
                    x-kubernetes-validations:
                    - message: must be a positive duration, such as 30s or 1h30m
                      rule: duration(self) > duration('0s')
                type: object
                x-kubernetes-validations:
                - message: force replaces objects, which server-side apply cannot
                    do
                  rule: '!has(self.force) || !self.force || !has(self.serverSideApply)
                    || self.serverSideApply != ''enabled'''
              serviceAccountName:
                maxLength: 253
                type: string
              storageNamespace:
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              suspend:
                type: boolean
              sync:
                properties:
                  mode:
                    enum:
                    - Automatic
                    - Manual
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
              test:
                properties:
                  enable:
                    type: boolean
                  filters:
                    items:
                      properties:
                        exclude:
                          type: boolean
                        name:
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  ignoreFailures:
                    type: boolean
                  timeout:
                    type: string
                    x-kubernetes-validations:
                    - message: must be a positive duration, such as 30s or 1h30m
                      rule: duration(self) > duration('0s')
                type: object
              timeout:
                type: string
                x-kubernetes-validations:
                - message: must be a positive duration, such as 30s or 1h30m
                  rule: duration(self) > duration('0s')
              uninstall:
                properties:
                  deletionPropagation:
                    enum:
                    - background
                    - foreground
                    - orphan
                    type: string
                  disableHooks:
                    type: boolean
                  disableWait:
                    type: boolean
                  keepHistory:
                    type: boolean
                  timeout:
                    type: string
                    x-kubernetes-validations:
                    - message: must be a positive duration, such as 30s or 1h30m
                      rule: duration(self) > duration('0s')
                type: object
              upgrade:
                properties:
                  chartNameChangeStrategy:
                    enum:
                    - InPlaceUpdate
                    - Reinstall
                    type: string
                  cleanupOnFail:
                    type: boolean
                  crds:
                    enum:
                    - Skip
                    - Create
                    - CreateReplace
                    type: string
                  disableHooks:
                    type: boolean
                  disableOpenAPIValidation:
                    type: boolean
                  disableSchemaValidation:
                    type: boolean
                  disableTakeOwnership:
                    type: boolean
                  disableWait:
                    type: boolean
                  disableWaitForJobs:
                    type: boolean
                  force:
                    type: boolean
                  preserveValues:
                    type: boolean
                  remediation:
                    properties:
                      ignoreTestFailures:
                        type: boolean
                      remediateLastFailure:
                        type: boolean
                      retries:
                        type: integer
                      strategy:
                        enum:
                        - rollback
                        - uninstall
                        type: string
                    type: object
                  serverSideApply:
                    enum:
                    - enabled
                    - disabled
                    - auto
                    type: string
                  strategy:
                    properties:
                      name:
                        enum:
                        - RemediateOnFailure
                        - RetryOnFailure
                        type: string
                      retryInterval:
                        type: string
                        x-kubernetes-validations:
                        - message: must be a positive duration, such as 30s or 1h30m
                          rule: duration(self) > duration('0s')
                    required:
                    - name
                    type: object
                  timeout:
                    type: string
                    x-kubernetes-validations:
                    - message: must be a positive duration, such as 30s or 1h30m
                      rule: duration(self) > duration('0s')
                type: object
                x-kubernetes-validations:
                - message: force replaces objects, which server-side apply cannot
                    do
                  rule: '!has(self.force) || !self.force || !has(self.serverSideApply)
                    || self.serverSideApply != ''enabled'''
              values:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              valuesFrom:
                items:
                  properties:
                    kind:
                      enum:
                      - Secret
                      - ConfigMap
                      type: string
                    literal:
                      type: boolean
                    name:
                      maxLength: 253
                      minLength: 1
                      type: string
                    optional:
                      type: boolean
                    targetPath:
                      maxLength: 250
                      type: string
                    valuesKey:
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
            required:
            - interval
            type: object
            x-kubernetes-validations:
            - message: set exactly one of chart and chartRef
              rule: has(self.chart) != has(self.chartRef)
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
              deferredObjects:
                items:
                  type: string
                type: array
              failures:
                type: integer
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
              helmChart:
                type: string
              history:
                items:
                  properties:
                    action:
                      enum:
                      - install
                      - upgrade
                      - rollback
                      type: string
                    appVersion:
                      type: string
                    buildDigest:
                      type: string
                    chartDigest:
                      type: string
                    chartName:
                      type: string
                    chartVersion:
                      type: string
                    firstDeployed:
                      format: date-time
                      type: string
                    lastDeployed:
                      format: date-time
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    sourceRevision:
                      type: string
                    status:
                      type: string
                    testHooks:
                      additionalProperties:
                        properties:
                          lastCompleted:
                            format: date-time
                            type: string
                          lastStarted:
                            format: date-time
                            type: string
                          phase:
                            type: string
                        type: object
                      type: object
                    version:
                      type: integer
                  required:
                  - chartName
                  - chartVersion
                  - firstDeployed
                  - lastDeployed
                  - name
                  - namespace
                  - status
                  - version
                  type: object
                type: array
              installFailures:
                type: integer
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
              lastAppliedSourceRevision:
                type: string
              lastApprovedPlanID:
                type: string
              lastAttemptedGeneration:
                format: int64
                type: integer
              lastAttemptedInputs:
                type: string
              lastAttemptedReleaseAction:
                enum:
                - install
                - upgrade
                - rollback
                type: string
              lastAttemptedRevision:
                type: string
              lastHandledForceAt:
                type: string
              lastHandledReconcileAt:
                type: string
              lastHandledResetAt:
                type: string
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
              releaseName:
                type: string
              storageNamespace:
                type: string
              sync:
                enum:
                - Synced
                - OutOfSync
                type: string
              targetNamespace:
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
              upgradeFailures:
                type: integer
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
