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
        description: HelmRelease keeps a Helm release equal to a chart and its values.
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
            description: HelmReleaseSpec says which chart to release, with which values,
              and how.
            properties:
              chart:
                description: The chart, from which a HelmChart is made.
                properties:
                  metadata:
                    description: Labels and annotations for the HelmChart.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to set. They win over the manifest's.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to set. They win over the manifest's.
                        type: object
                    type: object
                  spec:
                    description: The chart and its source.
                    properties:
                      chart:
                        description: The chart's name in a HelmRepository, or its
                          path in a GitRepository or Bucket.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      ignoreMissingValuesFiles:
                        description: Pass over entries of valuesFiles that do not
                          exist.
                        type: boolean
                      interval:
                        description: How often to ask a registry for new versions.
                          Defaults to spec.interval.
                        type: string
                        x-kubernetes-validations:
                        - message: must be a positive duration, such as 30s or 1h30m
                          rule: duration(self) > duration('0s')
                      reconcileStrategy:
                        description: |-
                          For a chart in git or a bucket: Revision, the default, takes every change of
                          its content. ChartVersion takes one only with a new version in Chart.yaml.
                        enum:
                        - ChartVersion
                        - Revision
                        type: string
                      sourceRef:
                        description: The source that holds the chart.
                        properties:
                          apiVersion:
                            description: The source's group and version.
                            enum:
                            - source.fairlead.dev/v1
                            type: string
                          kind:
                            description: The source's kind.
                            enum:
                            - HelmRepository
                            - GitRepository
                            - Bucket
                            type: string
                          name:
                            description: The source's name.
                            minLength: 1
                            type: string
                          namespace:
                            description: The source's namespace. Defaults to the HelmRelease's.
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      valuesFiles:
                        description: |-
                          Files that are merged, in order, to stand in for the chart's values.yaml. Paths
                          are relative to the root of a GitRepository or Bucket, and otherwise to the chart.
                        items:
                          type: string
                        type: array
                      verify:
                        description: Refuse a chart from a registry that no trusted
                          key has signed.
                        properties:
                          provider:
                            default: cosign
                            description: The kind of signature.
                            enum:
                            - cosign
                            type: string
                          secretRef:
                            description: The Secret whose *.pub entries are the trusted
                              public keys.
                            properties:
                              name:
                                description: The object's name.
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
                        description: A version or range, for a chart in a HelmRepository.
                        type: string
                    required:
                    - chart
                    - sourceRef
                    type: object
                required:
                - spec
                type: object
              chartRef:
                description: An existing source whose artifact is the chart.
                properties:
                  apiVersion:
                    description: The source's group and version.
                    enum:
                    - source.fairlead.dev/v1
                    type: string
                  kind:
                    description: The source's kind.
                    enum:
                    - OCIRepository
                    - HelmChart
                    - ExternalArtifact
                    type: string
                  name:
                    description: The source's name.
                    minLength: 1
                    type: string
                  namespace:
                    description: The source's namespace. Defaults to the HelmRelease's.
                    type: string
                required:
                - kind
                - name
                type: object
              commonMetadata:
                description: Labels and annotations for every object.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations to set. They win over the manifest's.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels to set. They win over the manifest's.
                    type: object
                type: object
              compatibility:
                description: |-
                  With Flux, the rendered objects of Flux's API groups become Fairlead's, and the
                  Kustomizations and HelmReleases among them get this value unless they have one.
                enum:
                - Flux
                - None
                type: string
              decryption:
                description: Decrypt SOPS files among the chart's values files.
                properties:
                  ignoreMAC:
                    description: Accept files that were edited after they were encrypted.
                    type: boolean
                  provider:
                    description: The format of the encrypted files.
                    enum:
                    - sops
                    type: string
                  secretRef:
                    description: The Secret that holds private keys or credentials
                      for a key service.
                    properties:
                      name:
                        description: The object's name.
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
                description: Objects that must be ready before an install or upgrade.
                items:
                  description: Dependency names an object that must be ready first.
                  properties:
                    kind:
                      description: The dependency's kind. Defaults to the dependant's.
                      enum:
                      - Kustomization
                      - HelmRelease
                      type: string
                    name:
                      description: The dependency's name.
                      minLength: 1
                      type: string
                    namespace:
                      description: The dependency's namespace. Defaults to the dependant's.
                      type: string
                    readyExpr:
                      description: A CEL expression over `dep` and `self` that replaces
                        the usual test of readiness.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              driftDetection:
                description: What to do about changes that were made in the cluster.
                properties:
                  ignore:
                    description: Fields that are no drift.
                    items:
                      description: IgnoreRule leaves fields of existing objects to
                        whoever else sets them.
                      properties:
                        paths:
                          description: JSON pointers (RFC 6901), such as /spec/replicas.
                            An empty one means the whole object.
                          items:
                            pattern: ^(/.*)?$
                            type: string
                          minItems: 1
                          type: array
                        target:
                          description: The objects that the rule is for. Defaults
                            to all.
                          properties:
                            annotationSelector:
                              description: A label selector expression, tried on the
                                annotations.
                              type: string
                            group:
                              description: The API group.
                              type: string
                            kind:
                              description: The kind.
                              type: string
                            labelSelector:
                              description: A label selector expression.
                              type: string
                            name:
                              description: The name.
                              type: string
                            namespace:
                              description: The namespace.
                              type: string
                            version:
                              description: The API version, without the group.
                              type: string
                          type: object
                      required:
                      - paths
                      type: object
                    type: array
                  mode:
                    description: enabled undoes drift, warn reports it, and disabled,
                      the default, does not look.
                    enum:
                    - enabled
                    - warn
                    - disabled
                    type: string
                type: object
              healthCheckExprs:
                description: How to judge the health of kinds that follow no convention.
                items:
                  description: |-
                    HealthCheckExpr judges one kind by CEL expressions over the object's top-level
                    fields. They are tried in the order inProgress, failed, current.
                  properties:
                    apiVersion:
                      description: The group and version of the objects to judge.
                        Any version of the group matches.
                      minLength: 1
                      type: string
                    current:
                      description: True when the object is healthy.
                      minLength: 1
                      type: string
                    failed:
                      description: True when waiting longer is pointless.
                      type: string
                    inProgress:
                      description: True while the object is still on its way.
                      type: string
                    kind:
                      description: The kind to judge. Defaults to every kind of the
                        group.
                      type: string
                  required:
                  - apiVersion
                  - current
                  type: object
                type: array
              install:
                description: How to install.
                properties:
                  crds:
                    description: What to do with the chart's CRDs. Defaults to Create.
                    enum:
                    - Skip
                    - Create
                    - CreateReplace
                    type: string
                  createNamespace:
                    description: Create the target namespace if it is missing. It
                      is never deleted.
                    type: boolean
                  disableHooks:
                    description: Do not run the chart's hooks.
                    type: boolean
                  disableOpenAPIValidation:
                    description: Do not check objects against the cluster's schemas
                      first. Server-side apply always checks.
                    type: boolean
                  disableSchemaValidation:
                    description: Do not check the values against the chart's schema.
                    type: boolean
                  disableTakeOwnership:
                    description: Fail on an existing object that is not part of the
                      release, instead of taking it over.
                    type: boolean
                  disableWait:
                    description: Do not wait for the objects to become healthy.
                    type: boolean
                  disableWaitForJobs:
                    description: Do not wait for Jobs to complete.
                    type: boolean
                  remediation:
                    description: A failed install is undone by uninstalling.
                    properties:
                      ignoreTestFailures:
                        description: Do not count failed tests as a failure. Defaults
                          to test.ignoreFailures.
                        type: boolean
                      remediateLastFailure:
                        description: |-
                          Also undo the failure after which no retry is left. Defaults to false for
                          installs, and for upgrades to whether retries is above 0.
                        type: boolean
                      retries:
                        description: How often to try again. A negative number means
                          without end.
                        type: integer
                    type: object
                  replace:
                    description: Reuse the name of a release that someone else uninstalled
                      with its history kept.
                    type: boolean
                  serverSideApply:
                    description: Whether to apply server-side. Defaults to true.
                    type: boolean
                  strategy:
                    description: How a failed install is handled.
                    properties:
                      name:
                        description: |-
                          RemediateOnFailure, the default, follows the remediation settings.
                          RetryOnFailure tries again without end, and undoes nothing.
                        enum:
                        - RemediateOnFailure
                        - RetryOnFailure
                        type: string
                      retryInterval:
                        description: The pause for RetryOnFailure. Defaults to 5m.
                        type: string
                        x-kubernetes-validations:
                        - message: must be a positive duration, such as 30s or 1h30m
                          rule: duration(self) > duration('0s')
                    required:
                    - name
                    type: object
                  timeout:
                    description: How long to wait for each hook, and for the objects.
                      Defaults to spec.timeout.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a positive duration, such as 30s or 1h30m
                      rule: duration(self) > duration('0s')
                type: object
              interval:
                description: How often to look at what cannot be watched, such as
                  new versions in a registry.
                type: string
                x-kubernetes-validations:
                - message: must be a positive duration, such as 30s or 1h30m
                  rule: duration(self) > duration('0s')
              kubeConfig:
                description: Release to another cluster.
                properties:
                  secretRef:
                    description: |-
                      The Secret that holds a self-contained kubeconfig. The key defaults to
                      `value`, then `value.yaml`.
                    properties:
                      key:
                        description: The entry to read.
                        type: string
                      name:
                        description: The Secret's name.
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
                description: How many revisions to keep. Defaults to 5, and 0 keeps
                  all.
                minimum: 0
                type: integer
              postRenderStrategy:
                description: |-
                  Whether post-renderers see hooks together with the other objects (combined,
                  the default), apart from them (separate), or not at all (nohooks).
                enum:
                - nohooks
                - combined
                - separate
                type: string
              postRenderers:
                description: Edits to the rendered objects, made in order.
                items:
                  description: PostRenderer edits rendered objects.
                  properties:
                    kustomize:
                      description: Edits made by kustomize.
                      properties:
                        images:
                          description: Image rewrites.
                          items:
                            description: Image rewrites references to one container
                              image.
                            properties:
                              digest:
                                description: The digest to pin.
                                type: string
                              name:
                                description: The image as the manifests name it, without
                                  tag or digest.
                                minLength: 1
                                type: string
                              newName:
                                description: The name to use instead.
                                type: string
                              newTag:
                                description: The tag to use instead.
                                type: string
                            required:
                            - name
                            type: object
                          type: array
                        patches:
                          description: Patches to apply.
                          items:
                            description: Patch edits objects during the build.
                            properties:
                              patch:
                                description: A strategic merge patch or a JSON 6902
                                  patch, as YAML or JSON text.
                                minLength: 1
                                type: string
                              target:
                                description: The objects to edit. A strategic merge
                                  patch can name its object itself.
                                properties:
                                  annotationSelector:
                                    description: A label selector expression, tried
                                      on the annotations.
                                    type: string
                                  group:
                                    description: The API group.
                                    type: string
                                  kind:
                                    description: The kind.
                                    type: string
                                  labelSelector:
                                    description: A label selector expression.
                                    type: string
                                  name:
                                    description: The name.
                                    type: string
                                  namespace:
                                    description: The namespace.
                                    type: string
                                  version:
                                    description: The API version, without the group.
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
                description: Whether risky deletions wait for approval.
                enum:
                - Enabled
                - Disabled
                type: string
              releaseName:
                description: The release's name. Defaults to [<targetNamespace>-]<name>,
                  shortened to 53 characters.
                maxLength: 53
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              rollback:
                description: How to roll back.
                properties:
                  cleanupOnFail:
                    description: Delete the objects that a failed rollback created.
                    type: boolean
                  disableHooks:
                    description: Do not run the chart's hooks.
                    type: boolean
                  disableWait:
                    description: Do not wait for the objects to become healthy.
                    type: boolean
                  disableWaitForJobs:
                    description: Do not wait for Jobs to complete.
                    type: boolean
                  force:
                    description: Replace objects instead of patching them.
                    type: boolean
                  serverSideApply:
                    description: Whether to apply server-side. auto, the default,
                      does as the release did before.
                    enum:
                    - enabled
                    - disabled
                    - auto
                    type: string
                  timeout:
                    description: How long to wait for each hook, and for the objects.
                      Defaults to spec.timeout.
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
                description: The ServiceAccount, in the HelmRelease's namespace, to
                  act as.
                maxLength: 253
                type: string
              storageNamespace:
                description: Where Helm keeps its record of the release. Defaults
                  to the HelmRelease's namespace.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              suspend:
                description: Stop reconciling.
                type: boolean
              sync:
                description: When installs and upgrades may go.
                properties:
                  mode:
                    description: Manual makes every change wait for the approval of
                      its plan. Defaults to Automatic.
                    enum:
                    - Automatic
                    - Manual
                    type: string
                  selfHeal:
                    description: |-
                      Undo changes that were made in the cluster; when false they are only
                      reported. Defaults to true on a Kustomization. On a HelmRelease it
                      overrules driftDetection.mode, which decides if it is unset.
                    type: boolean
                  windows:
                    description: |-
                      When changes may go without approval. With any Allow window they go only
                      inside one, and never inside a Deny window.
                    items:
                      description: Window is a span of time that recurs.
                      properties:
                        duration:
                          description: How long it lasts, in elapsed time.
                          type: string
                          x-kubernetes-validations:
                          - message: must be a positive duration, such as 30s or 1h30m
                            rule: duration(self) > duration('0s')
                        kind:
                          description: Whether changes are allowed or denied in it.
                          enum:
                          - Allow
                          - Deny
                          type: string
                        schedule:
                          description: When it begins, as a cron line of five fields.
                          maxLength: 200
                          type: string
                          x-kubernetes-validations:
                          - message: must be a cron line of five fields, such as 0
                              22 * * MON-FRI
                            rule: self.matches('^ *([-0-9A-Za-z*?/,]+( +[-0-9A-Za-z*?/,]+){4}|@(yearly|annually|monthly|weekly|daily|midnight|hourly))
                              *$')
                        timeZone:
                          description: The IANA time zone of the schedule. Defaults
                            to UTC.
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
                description: The release's namespace. Defaults to the HelmRelease's.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              test:
                description: Whether and how to run the chart's tests.
                properties:
                  enable:
                    description: Run the tests after each install and upgrade.
                    type: boolean
                  filters:
                    description: Which tests to run. Defaults to all.
                    items:
                      description: TestFilter names one test.
                      properties:
                        exclude:
                          description: Leave this test out, instead of running only
                            the named ones.
                          type: boolean
                        name:
                          description: The test hook's name.
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  ignoreFailures:
                    description: Stay Ready although a test fails.
                    type: boolean
                  timeout:
                    description: How long each test may take. Defaults to spec.timeout.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a positive duration, such as 30s or 1h30m
                      rule: duration(self) > duration('0s')
                type: object
              timeout:
                description: How long to wait for each hook, and for the objects.
                  Defaults to 5m.
                type: string
                x-kubernetes-validations:
                - message: must be a positive duration, such as 30s or 1h30m
                  rule: duration(self) > duration('0s')
              uninstall:
                description: How to uninstall.
                properties:
                  deletionPropagation:
                    description: What becomes of the objects' dependants. Defaults
                      to background.
                    enum:
                    - background
                    - foreground
                    - orphan
                    type: string
                  disableHooks:
                    description: Do not run the chart's hooks.
                    type: boolean
                  disableWait:
                    description: Do not wait for the objects to be gone.
                    type: boolean
                  keepHistory:
                    description: Keep Helm's record of the release.
                    type: boolean
                  timeout:
                    description: How long to wait for each hook, and for the objects.
                      Defaults to spec.timeout.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a positive duration, such as 30s or 1h30m
                      rule: duration(self) > duration('0s')
                type: object
              upgrade:
                description: How to upgrade.
                properties:
                  chartNameChangeStrategy:
                    description: What a change of the chart's name does. Reinstall,
                      the default, uninstalls first.
                    enum:
                    - InPlaceUpdate
                    - Reinstall
                    type: string
                  cleanupOnFail:
                    description: Delete the objects that a failed upgrade created.
                    type: boolean
                  crds:
                    description: What to do with the chart's CRDs. Defaults to Skip.
                    enum:
                    - Skip
                    - Create
                    - CreateReplace
                    type: string
                  disableHooks:
                    description: Do not run the chart's hooks.
                    type: boolean
                  disableOpenAPIValidation:
                    description: Do not check objects against the cluster's schemas
                      first. Server-side apply always checks.
                    type: boolean
                  disableSchemaValidation:
                    description: Do not check the values against the chart's schema.
                    type: boolean
                  disableTakeOwnership:
                    description: Fail on an existing object that is not part of the
                      release, instead of taking it over.
                    type: boolean
                  disableWait:
                    description: Do not wait for the objects to become healthy.
                    type: boolean
                  disableWaitForJobs:
                    description: Do not wait for Jobs to complete.
                    type: boolean
                  force:
                    description: Replace objects instead of patching them.
                    type: boolean
                  preserveValues:
                    description: Start from the last release's values, and lay the
                      new ones over them.
                    type: boolean
                  remediation:
                    description: How a failed upgrade is undone.
                    properties:
                      ignoreTestFailures:
                        description: Do not count failed tests as a failure. Defaults
                          to test.ignoreFailures.
                        type: boolean
                      remediateLastFailure:
                        description: |-
                          Also undo the failure after which no retry is left. Defaults to false for
                          installs, and for upgrades to whether retries is above 0.
                        type: boolean
                      retries:
                        description: How often to try again. A negative number means
                          without end.
                        type: integer
                      strategy:
                        description: rollback, the default, or uninstall.
                        enum:
                        - rollback
                        - uninstall
                        type: string
                    type: object
                  serverSideApply:
                    description: Whether to apply server-side. auto, the default,
                      does as the release did before.
                    enum:
                    - enabled
                    - disabled
                    - auto
                    type: string
                  strategy:
                    description: How a failed upgrade is handled.
                    properties:
                      name:
                        description: |-
                          RemediateOnFailure, the default, follows the remediation settings.
                          RetryOnFailure tries again without end, and undoes nothing.
                        enum:
                        - RemediateOnFailure
                        - RetryOnFailure
                        type: string
                      retryInterval:
                        description: The pause for RetryOnFailure. Defaults to 5m.
                        type: string
                        x-kubernetes-validations:
                        - message: must be a positive duration, such as 30s or 1h30m
                          rule: duration(self) > duration('0s')
                    required:
                    - name
                    type: object
                  timeout:
                    description: How long to wait for each hook, and for the objects.
                      Defaults to spec.timeout.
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
                description: Values for the chart. They win over whole documents from
                  valuesFrom.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              valuesFrom:
                description: Secrets and ConfigMaps with values. A later one wins.
                items:
                  description: ValuesReference names an entry of a Secret or ConfigMap
                    in the HelmRelease's namespace.
                  properties:
                    kind:
                      description: The object's kind.
                      enum:
                      - Secret
                      - ConfigMap
                      type: string
                    literal:
                      description: With targetPath, take the entry as a string whatever
                        it looks like.
                      type: boolean
                    name:
                      description: The object's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                    optional:
                      description: Carry on if the object or the entry does not exist.
                      type: boolean
                    targetPath:
                      description: |-
                        Where the entry goes as one value, written as for helm's --set. It then wins over
                        all other values. Without it the entry is a YAML document.
                      maxLength: 250
                      type: string
                    valuesKey:
                      description: The entry to read. Defaults to values.yaml.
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
            description: HelmReleaseStatus describes the release and how it fares.
            properties:
              admitted:
                description: The last change that was let through, where release control
                  is in use.
                properties:
                  applied:
                    description: All of it has been written.
                    type: boolean
                  content:
                    description: Identifies the change's content. It is keyed, so
                      it reveals no secret value.
                    type: string
                  plan:
                    description: The plan that was approved for it, if any.
                    type: string
                required:
                - content
                type: object
              changes:
                description: The last ten changes, newest first.
                items:
                  description: Change is one attempt to bring something new from the
                    source into the cluster.
                  properties:
                    duration:
                      description: How long it took to get there.
                      type: string
                    outcome:
                      description: How it went.
                      enum:
                      - Progressing
                      - Succeeded
                      - Failed
                      - RolledBack
                      - Superseded
                      type: string
                    plan:
                      description: The plan that was approved for it, if any.
                      type: string
                    revision:
                      description: The source revision, or for a chart from a HelmRepository
                        its version.
                      type: string
                    time:
                      description: When it began.
                      format: date-time
                      type: string
                  required:
                  - outcome
                  - revision
                  - time
                  type: object
                type: array
              conditions:
                description: What the controller last found, one entry for each aspect.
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
              declared:
                description: The objects that the newest inputs ask for. Other apps
                  do not delete them.
                properties:
                  appliedVersions:
                    additionalProperties:
                      type: string
                    description: |-
                      The newest resourceVersion that was applied, for each kind of app or source, and for the
                      newest ConfigMaps and Secrets by kind/namespace/name. A watch that is behind one has missed a change.
                    type: object
                  cluster:
                    description: The cluster that the objects go to, unless it is
                      the controller's own.
                    properties:
                      host:
                        description: The address of the API server.
                        type: string
                      install:
                        description: The id of this Fairlead install, as the labels
                          of the objects there have it.
                        type: string
                      uid:
                        description: The UID of the namespace kube-system, if it may
                          be read.
                        type: string
                    required:
                    - host
                    type: object
                  clusterUnknown:
                    description: The cluster could not be identified.
                    type: boolean
                  generation:
                    description: The generation of the spec that it was made for.
                    format: int64
                    type: integer
                  inputs:
                    description: What it was made from. It is out of date once one
                      of them has changed.
                    items:
                      description: DeclarationInput is a source, ConfigMap or Secret
                        at one version.
                      properties:
                        kind:
                          description: The object's kind.
                          type: string
                        name:
                          description: The object's name.
                          type: string
                        namespace:
                          description: The object's namespace.
                          type: string
                        version:
                          description: An artifact's digest, or a UID and resourceVersion.
                            It is unset if there is none.
                          type: string
                      required:
                      - kind
                      - name
                      - namespace
                      type: object
                    type: array
                  objects:
                    description: Six bytes of a hash of each object's id, sorted.
                    format: byte
                    type: string
                  pendingInputs:
                    description: The sources, ConfigMaps and Secrets that the app
                      has yet to change, hashed like the objects.
                    format: byte
                    type: string
                  unknown:
                    description: The objects that cannot be listed.
                    items:
                      description: UnknownObjects narrows down the objects that an
                        app may want, but cannot list.
                      properties:
                        affixed:
                          description: The spec adds a prefix or suffix to the names
                            in the files.
                          type: boolean
                        child:
                          description: The child that may want them, as an inventory
                            id. It is unset for the app itself.
                          type: string
                        kind:
                          description: Their kind, if it is known.
                          type: string
                        namespace:
                          description: The namespace of the namespaced ones, if it
                            is known.
                          type: string
                        paths:
                          description: The folders of that source where the build
                            starts.
                          items:
                            type: string
                          type: array
                        reason:
                          description: Why they cannot be listed.
                          type: string
                        remote:
                          description: The child has a kubeconfig.
                          type: boolean
                        source:
                          description: The source whose files would mention them,
                            if there is one.
                          properties:
                            kind:
                              description: The object's kind.
                              type: string
                            name:
                              description: The object's name.
                              type: string
                            namespace:
                              description: The object's namespace.
                              type: string
                            version:
                              description: An artifact's digest, or a UID and resourceVersion.
                                It is unset if there is none.
                              type: string
                          required:
                          - kind
                          - name
                          - namespace
                          type: object
                        until:
                          description: If set, they may be anywhere. After this time,
                            only the parent waits for those that are not near the
                            app.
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
                description: |-
                  The inventory ids of objects that Helm left out because they were suspended.
                  They are written when their suspension ends, unless drift is only reported.
                items:
                  type: string
                type: array
              failures:
                description: All failed actions since then.
                type: integer
              health:
                description: Whether the applied objects work. The Healthy condition
                  says why not.
                enum:
                - Healthy
                - Progressing
                - Degraded
                type: string
              healthDeadline:
                description: When the wait for health counts as failed.
                format: date-time
                type: string
              healthy:
                description: The revision that runs here in good health. It is unset
                  while any of its objects is degraded, suspended or out of sight.
                properties:
                  digest:
                    description: The digest of the artifact that holds it.
                    type: string
                  images:
                    description: The container images of its objects, at most 100,
                      with secret values masked.
                    items:
                      type: string
                    type: array
                  revision:
                    description: The source revision, or for a chart from a HelmRepository
                      its version.
                    type: string
                  since:
                    description: When its objects were first seen healthy. A commit
                      that changes none of them leaves this alone.
                    format: date-time
                    type: string
                required:
                - revision
                - since
                type: object
              helmChart:
                description: The HelmChart that was made from spec.chart, as <namespace>/<name>.
                type: string
              history:
                description: The last revisions of the release, newest first.
                items:
                  description: Snapshot describes one revision of a release.
                  properties:
                    action:
                      description: What made the revision. It is unset if someone
                        else did.
                      enum:
                      - install
                      - upgrade
                      - rollback
                      type: string
                    appVersion:
                      description: The chart's appVersion.
                      type: string
                    buildDigest:
                      description: Identifies the chart archive and the post-renderers.
                        It does not cover the values.
                      type: string
                    chartDigest:
                      description: The digest of the chart's artifact.
                      type: string
                    chartName:
                      description: The chart's name.
                      type: string
                    chartVersion:
                      description: The chart's version.
                      type: string
                    firstDeployed:
                      description: When the release was first installed.
                      format: date-time
                      type: string
                    lastDeployed:
                      description: When this revision was made.
                      format: date-time
                      type: string
                    name:
                      description: The release's name.
                      type: string
                    namespace:
                      description: The release's namespace.
                      type: string
                    sourceRevision:
                      description: The newest commit, bucket or OCIRepository revision
                        that this one is right for.
                      type: string
                    status:
                      description: Helm's word for the revision's state, such as deployed
                        or failed.
                      type: string
                    testHooks:
                      additionalProperties:
                        description: TestHookStatus is the outcome of one test.
                        properties:
                          lastCompleted:
                            description: When it ended.
                            format: date-time
                            type: string
                          lastStarted:
                            description: When the test began.
                            format: date-time
                            type: string
                          phase:
                            description: Succeeded or Failed. It is unset for a test
                              that did not run.
                            type: string
                        type: object
                      description: The outcome of each test, by name. It is unset
                        until the tests have run.
                      type: object
                    version:
                      description: The revision's number.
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
                description: Failed installs since the inputs last changed.
                type: integer
              inventory:
                description: The objects that were applied, or may have been.
                properties:
                  cluster:
                    description: The cluster that the objects are in, unless it is
                      the controller's own.
                    properties:
                      host:
                        description: The address of the API server.
                        type: string
                      install:
                        description: The id of this Fairlead install, as the labels
                          of the objects there have it.
                        type: string
                      uid:
                        description: The UID of the namespace kube-system, if it may
                          be read.
                        type: string
                    required:
                    - host
                    type: object
                  entries:
                    description: One entry for each object, sorted by id.
                    items:
                      description: InventoryEntry names one object.
                      properties:
                        digest:
                          description: |-
                            Identifies the manifest that was last applied, where a restart must not
                            apply it again. It is keyed if the object holds a secret value.
                          type: string
                        failed:
                          description: The object is a Job that has failed, and that
                            its TTL may have removed.
                          type: boolean
                        id:
                          description: The object, as <namespace>_<name>_<group>_<kind>.
                          type: string
                        incomplete:
                          description: The object is a Job that has not been seen
                            to complete.
                          type: boolean
                        keep:
                          description: The manifest asks that the object is never
                            pruned.
                          type: boolean
                        v:
                          description: The API version that it was applied in.
                          type: string
                      required:
                      - id
                      - v
                      type: object
                    type: array
                  secretNames:
                    description: The names and namespaces among the entries that hold
                      a secret value. Messages mask them, also after a restart.
                    items:
                      type: string
                    type: array
                required:
                - entries
                type: object
              lastAppliedSourceRevision:
                description: The newest revision of the git, bucket or OCI source
                  that the release is right for.
                type: string
              lastApprovedPlanID:
                description: The id of the last plan that was approved. An annotation
                  that still names it is used up, not stale.
                type: string
              lastAttemptedGeneration:
                description: The generation of that attempt.
                format: int64
                type: integer
              lastAttemptedInputs:
                description: |-
                  Identifies the spec, the chart and the versions of the Secrets and ConfigMaps
                  that the failures were counted for. It covers no secret value.
                type: string
              lastAttemptedReleaseAction:
                description: Whether that attempt was an install or an upgrade.
                enum:
                - install
                - upgrade
                - rollback
                type: string
              lastAttemptedRevision:
                description: The chart version of the last install or upgrade.
                type: string
              lastHandledForceAt:
                description: The last value of the fairlead.dev/force-upgrade annotation
                  that was acted on.
                type: string
              lastHandledReconcileAt:
                description: The last value of the fairlead.dev/reconcile annotation
                  that was acted on.
                type: string
              lastHandledResetAt:
                description: The last value of the fairlead.dev/reset-retries annotation
                  that was acted on.
                type: string
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
              phase:
                description: How far the admitted revision has got. A newer one that
                  is broken or waits does not change it.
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
                description: Changes that wait for the fairlead.dev/approve annotation.
                properties:
                  approved:
                    description: The plan is approved, but not yet carried out in
                      full.
                    type: boolean
                  counts:
                    description: How many objects the plan touches, listed or not.
                    properties:
                      change:
                        description: Objects to be changed.
                        type: integer
                      create:
                        description: Objects to be created. Hooks count among them.
                        type: integer
                      delete:
                        description: Objects to be deleted.
                        type: integer
                      recreate:
                        description: Objects to be deleted and created again.
                        type: integer
                    type: object
                  id:
                    description: The value for the fairlead.dev/approve annotation.
                    type: string
                  objects:
                    description: The objects that the plan touches, at most 500.
                    items:
                      description: PlannedObject is one line of a plan.
                      properties:
                        action:
                          description: What happens to the object.
                          enum:
                          - Create
                          - Change
                          - Delete
                          - Recreate
                          type: string
                        diff:
                          description: The fields that change, in a plan that an earlier
                            version stored. A new plan has unifiedDiff instead.
                          items:
                            description: FieldChange is one changed field.
                            properties:
                              after:
                                description: The new value, likewise. It is unset
                                  for a field that is removed.
                                type: string
                              before:
                                description: The old value as JSON, or *** if it is
                                  masked. It is unset for a field that is added.
                                type: string
                              path:
                                description: The field, such as spec.ports[0].port.
                                type: string
                            required:
                            - path
                            type: object
                          type: array
                        group:
                          description: The object's API group.
                          type: string
                        kind:
                          description: The object's kind.
                          type: string
                        name:
                          description: The object's name.
                          type: string
                        namespace:
                          description: The object's namespace.
                          type: string
                        note:
                          description: What the action and the diff do not tell, such
                            as when a hook runs.
                          type: string
                        omittedFields:
                          description: How many more fields change than diff has room
                            for.
                          type: integer
                        omittedLines:
                          description: How many more lines unifiedDiff has than the
                            status has room for.
                          type: integer
                        problem:
                          description: What the server said against the object in
                            a dry run.
                          type: string
                        uid:
                          description: The live object that is meant.
                          type: string
                        unifiedDiff:
                          description: The change as a unified diff of YAML, with
                            secret values masked.
                          type: string
                        via:
                          description: The Kustomization, HelmRelease, Namespace or
                            CRD whose deletion takes this object along.
                          type: string
                      required:
                      - action
                      - kind
                      - name
                      type: object
                    type: array
                  reason:
                    description: Why the plan needs approval.
                    type: string
                  revision:
                    description: The source revision that the plan was made for.
                    type: string
                  scheduledAt:
                    description: When a window opens and the plan goes without approval.
                    format: date-time
                    type: string
                  truncated:
                    description: The status had no room for some objects or diffs.
                      "fairlead plan" and the dashboard show all of them.
                    type: boolean
                required:
                - counts
                - id
                - reason
                type: object
              planPages:
                description: Where the whole plan is kept while status.plan is truncated.
                properties:
                  count:
                    description: How many pages there are.
                    type: integer
                  digest:
                    description: The SHA-256 of the plan's objects as JSON.
                    type: string
                  planID:
                    description: The plan that they belong to.
                    type: string
                  problem:
                    description: Why the pages could not be written.
                    type: string
                required:
                - digest
                - planID
                type: object
              previousPlanID:
                description: |-
                  The id of the last plan that ended. The next id covers it, so that an old
                  approval never matches again.
                type: string
              pruneBaseline:
                description: What the prune guard measures a change against.
                properties:
                  objects:
                    description: The size of the inventory, which also follows changes
                      that leave a deletion held.
                    type: integer
                  path:
                    description: The folder in that source.
                    type: string
                  source:
                    description: A Kustomization's source, as <kind>/<namespace>/<name>.
                    type: string
                required:
                - objects
                type: object
              readySettings:
                description: |-
                  Identifies the spec, and the versions of its ConfigMaps and Secrets, that the object
                  last became Ready with. Dependants tell from it whether a new variable has arrived here.
                type: string
              releaseName:
                description: The release's name.
                type: string
              storageNamespace:
                description: The namespace of Helm's record of it.
                type: string
              sync:
                description: Whether the cluster equals the source. The Synced condition
                  says why not.
                enum:
                - Synced
                - OutOfSync
                type: string
              targetNamespace:
                description: The release's namespace.
                type: string
              translation:
                description: |-
                  Under compatibility: Flux, the objects that did not simply translate: at
                  most 100, the held ones first.
                items:
                  description: TranslationNote tells of one object that did not simply
                    translate.
                  properties:
                    file:
                      description: The file that declares it, if known.
                      type: string
                    message:
                      description: Why.
                      type: string
                    object:
                      description: The object, as <kind>/<namespace>/<name>.
                      type: string
                    outcome:
                      description: What became of the object.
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
                description: Failed upgrades since the inputs last changed.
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
