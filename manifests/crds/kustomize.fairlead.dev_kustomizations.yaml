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
        description: Kustomization builds a folder of a source and keeps the cluster
          equal to the result.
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
            description: KustomizationSpec says what to build and how to apply it.
            properties:
              buildMetadata:
                description: Annotations in which kustomize records how it made each
                  object.
                items:
                  enum:
                  - originAnnotations
                  - transformerAnnotations
                  type: string
                type: array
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
                  With Flux, the built objects of Flux's API groups become Fairlead's, and the
                  Kustomizations and HelmReleases among them get this value unless they have one.
                enum:
                - Flux
                - None
                type: string
              components:
                description: Folders of kustomize Components to add, relative to path.
                items:
                  type: string
                type: array
              createNamespace:
                description: Create targetNamespace if it is missing. It is never
                  pruned.
                type: boolean
              decryption:
                description: Decrypt SOPS files in the source.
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
              deletionPolicy:
                description: |-
                  What becomes of the applied objects when the Kustomization is deleted.
                  Defaults to MirrorPrune, which deletes them if prune is true.
                enum:
                - MirrorPrune
                - Delete
                - WaitForTermination
                - Orphan
                type: string
              dependsOn:
                description: Objects that must be ready before a change is applied.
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
              force:
                default: false
                description: Delete and create again an object whose immutable field
                  has changed.
                type: boolean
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
              healthChecks:
                description: Become Ready only once these objects are healthy.
                items:
                  description: ObjectReference names an object of any kind.
                  properties:
                    apiVersion:
                      description: |-
                        The object's group and version. May be left out for Fairlead's kinds and
                        for the built-in workloads.
                      type: string
                    kind:
                      description: The object's kind.
                      minLength: 1
                      type: string
                    name:
                      description: The object's name.
                      minLength: 1
                      type: string
                    namespace:
                      description: The object's namespace. Defaults to the target
                        namespace, or else the referrer's.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              ignore:
                description: Fields of existing objects that are neither compared
                  nor changed.
                items:
                  description: IgnoreRule leaves fields of existing objects to whoever
                    else sets them.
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
                      description: The objects that the rule is for. Defaults to all.
                      properties:
                        annotationSelector:
                          description: A label selector expression, tried on the annotations.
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
              ignoreMissingComponents:
                description: Pass over entries of components that do not exist.
                type: boolean
              images:
                description: Image rewrites, merged field by field over those of the
                  kustomization file.
                items:
                  description: Image rewrites references to one container image.
                  properties:
                    digest:
                      description: The digest to pin.
                      type: string
                    name:
                      description: The image as the manifests name it, without tag
                        or digest.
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
              interval:
                description: How often to look at what cannot be watched. Everything
                  else is acted on at once.
                type: string
                x-kubernetes-validations:
                - message: must be a positive duration, such as 30s or 1h30m
                  rule: duration(self) > duration('0s')
              kubeConfig:
                description: Apply to another cluster.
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
              namePrefix:
                description: Text to put before every name.
                maxLength: 200
                type: string
              nameSuffix:
                description: Text to put after every name.
                maxLength: 200
                type: string
              patches:
                description: Patches to apply after those of the kustomization file.
                items:
                  description: Patch edits objects during the build.
                  properties:
                    patch:
                      description: A strategic merge patch or a JSON 6902 patch, as
                        YAML or JSON text.
                      minLength: 1
                      type: string
                    target:
                      description: The objects to edit. A strategic merge patch can
                        name its object itself.
                      properties:
                        annotationSelector:
                          description: A label selector expression, tried on the annotations.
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
              path:
                description: The folder to build, with or without a kustomization
                  file. Defaults to the source's root.
                type: string
              postBuild:
                description: Replace ${variables} in the built objects.
                properties:
                  substitute:
                    additionalProperties:
                      type: string
                    description: Variables and their values. They win over substituteFrom.
                    type: object
                  substituteFrom:
                    description: Secrets and ConfigMaps whose entries are variables.
                      A later one wins.
                    items:
                      description: SubstituteReference names a Secret or ConfigMap
                        in the Kustomization's namespace.
                      properties:
                        kind:
                          description: The object's kind.
                          enum:
                          - Secret
                          - ConfigMap
                          type: string
                        name:
                          description: The object's name.
                          maxLength: 253
                          minLength: 1
                          type: string
                        optional:
                          default: false
                          description: Carry on if the object does not exist.
                          type: boolean
                      required:
                      - kind
                      - name
                      type: object
                    type: array
                  substituteStrategy:
                    description: |-
                      WithVariables, the default, substitutes only if at least one variable is
                      set. Always also does without any, so that defaults take effect.
                    enum:
                    - WithVariables
                    - Always
                    type: string
                type: object
              prune:
                description: Delete objects that have left the source.
                type: boolean
              pruneGuard:
                default: Enabled
                description: Whether risky deletions wait for approval.
                enum:
                - Enabled
                - Disabled
                type: string
              retryInterval:
                description: The longest pause between attempts after a failure. Defaults
                  to interval.
                type: string
                x-kubernetes-validations:
                - message: must be a positive duration, such as 30s or 1h30m
                  rule: duration(self) > duration('0s')
              serviceAccountName:
                description: The ServiceAccount, in the Kustomization's namespace,
                  to act as.
                maxLength: 253
                type: string
              sourceRef:
                description: The source that holds the manifests.
                properties:
                  apiVersion:
                    description: The source's group and version.
                    enum:
                    - source.fairlead.dev/v1
                    type: string
                  kind:
                    description: The source's kind.
                    enum:
                    - GitRepository
                    - OCIRepository
                    - Bucket
                    - ExternalArtifact
                    type: string
                  name:
                    description: The source's name.
                    minLength: 1
                    type: string
                  namespace:
                    description: The source's namespace. Defaults to the Kustomization's.
                    type: string
                required:
                - kind
                - name
                type: object
              suspend:
                description: Stop reconciling.
                type: boolean
              sync:
                description: When differences between the source and the cluster are
                  removed.
                properties:
                  mode:
                    description: Manual makes every change wait for the approval of
                      its plan. Defaults to Automatic.
                    enum:
                    - Automatic
                    - Manual
                    type: string
                  rollback:
                    description: |-
                      OnFailure goes back to the last healthy revision when a new one fails to
                      apply or to become healthy in time. Defaults to Never.
                    enum:
                    - Never
                    - OnFailure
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
                description: The namespace for all namespaced objects.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              timeout:
                description: |-
                  How long to wait for health. It also bounds one build and apply, though
                  never below 30s. Defaults to interval less 30s, and at least 30s.
                type: string
                x-kubernetes-validations:
                - message: must be a positive duration, such as 30s or 1h30m
                  rule: duration(self) > duration('0s')
              wait:
                description: Become Ready only once every applied object is healthy.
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
            description: KustomizationStatus describes what was applied and how it
              fares.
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
              appliedInputs:
                description: |-
                  Identifies the spec, the artifact and the versions of the Secrets and
                  ConfigMaps that were last applied in full. It tells drift from change
                  after a restart, and covers no secret value.
                type: string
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
              lastAppliedArtifactDigest:
                description: The digest of the artifact that held that revision.
                type: string
              lastAppliedOriginRevision:
                description: What that revision was built from, if its OCI artifact
                  says so.
                type: string
              lastAppliedRevision:
                description: The last source revision that was applied and passed
                  its health checks.
                type: string
              lastApprovedPlanID:
                description: The id of the last plan that was approved. An annotation
                  that still names it is used up, not stale.
                type: string
              lastAttemptedRevision:
                description: The last source revision that a build was started for.
                type: string
              lastHandledReconcileAt:
                description: The last value of the fairlead.dev/reconcile annotation
                  that was acted on.
                type: string
              lastHealthy:
                description: What a rollback would go back to.
                properties:
                  artifact:
                    description: The artifact that it is built from.
                    properties:
                      digest:
                        description: The checksum of the file, as sha256:<hex>.
                        pattern: ^sha256:[a-f0-9]{64}$
                        type: string
                      lastUpdateTime:
                        description: When the revision or the digest last changed.
                        format: date-time
                        type: string
                      metadata:
                        additionalProperties:
                          type: string
                        description: Facts that the origin gives about the content.
                        type: object
                      path:
                        description: Where the file lies, relative to the storage
                          root.
                        type: string
                      revision:
                        description: What the file was made from, such as main@sha1:<hash>.
                        type: string
                      size:
                        description: The length of the file in bytes.
                        format: int64
                        type: integer
                      url:
                        description: Where the file can be downloaded inside the cluster.
                        type: string
                    required:
                    - digest
                    - lastUpdateTime
                    - path
                    - revision
                    - url
                    type: object
                  content:
                    description: Identifies its content, as in status.admitted.
                    type: string
                required:
                - artifact
                - content
                type: object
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
              rolledBack:
                description: Set while the cluster is kept at lastHealthy because
                  a newer revision failed.
                properties:
                  content:
                    description: Identifies its content, which is not tried again
                      unless a reconcile is requested.
                    type: string
                  created:
                    description: The inventory ids of the objects that it created.
                    items:
                      type: string
                    type: array
                  message:
                    description: Why it failed.
                    type: string
                  revision:
                    description: The revision that failed.
                    type: string
                required:
                - content
                - message
                - revision
                type: object
              rollout:
                description: How far the admitted change has got.
                properties:
                  artifact:
                    description: The artifact that the change is built from.
                    properties:
                      digest:
                        description: The checksum of the file, as sha256:<hex>.
                        pattern: ^sha256:[a-f0-9]{64}$
                        type: string
                      lastUpdateTime:
                        description: When the revision or the digest last changed.
                        format: date-time
                        type: string
                      metadata:
                        additionalProperties:
                          type: string
                        description: Facts that the origin gives about the content.
                        type: object
                      path:
                        description: Where the file lies, relative to the storage
                          root.
                        type: string
                      revision:
                        description: What the file was made from, such as main@sha1:<hash>.
                        type: string
                      size:
                        description: The length of the file in bytes.
                        format: int64
                        type: integer
                      url:
                        description: Where the file can be downloaded inside the cluster.
                        type: string
                    required:
                    - digest
                    - lastUpdateTime
                    - path
                    - revision
                    - url
                    type: object
                  created:
                    description: The inventory ids of the objects that were created
                      since the last healthy revision, which a rollback deletes.
                    items:
                      type: string
                    type: array
                  done:
                    description: It has ended. Only a status that has no phase yet
                      sets this.
                    type: boolean
                  failed:
                    description: It has failed at some point, so its SyncFail hooks
                      are due.
                    type: boolean
                  hooks:
                    description: The hooks that have been started.
                    items:
                      description: HookStatus is one run of one hook.
                      properties:
                        cleanedUp:
                          description: Its deletion policy has been carried out.
                          type: boolean
                        id:
                          description: The hook's inventory id.
                          type: string
                        message:
                          description: Why it failed.
                          type: string
                        phase:
                          description: The phase that it runs in.
                          type: string
                        result:
                          description: How far it has got.
                          enum:
                          - Running
                          - Succeeded
                          - Failed
                          type: string
                        startTime:
                          description: When it was created.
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
                    description: Counts rollouts and their retries. It tells one run
                      of a hook from the next.
                    format: int64
                    type: integer
                required:
                - artifact
                - number
                type: object
              sync:
                description: Whether the cluster equals the source. The Synced condition
                  says why not.
                enum:
                - Synced
                - OutOfSync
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
