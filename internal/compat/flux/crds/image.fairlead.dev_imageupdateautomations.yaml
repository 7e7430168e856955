---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: imageupdateautomations.image.fairlead.dev
spec:
  group: image.fairlead.dev
  names:
    categories:
    - fairlead
    kind: ImageUpdateAutomation
    listKind: ImageUpdateAutomationList
    plural: imageupdateautomations
    shortNames:
    - iua
    - imgupd
    - imgauto
    singular: imageupdateautomation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.lastPushTime
      name: Last push
      priority: 1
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
              git:
                properties:
                  checkout:
                    properties:
                      ref:
                        properties:
                          branch:
                            type: string
                          commit:
                            pattern: ^([0-9a-fA-F]{40})?$
                            type: string
                          name:
                            type: string
                          semver:
                            type: string
                          tag:
                            type: string
                        type: object
                    required:
                    - ref
                    type: object
                  commit:
                    properties:
                      author:
                        properties:
                          email:
                            pattern: ^[^<>\x00-\x1f]+$
                            type: string
                          name:
                            pattern: ^[^<>\x00-\x1f]*$
                            type: string
                        required:
                        - email
                        type: object
                      messageTemplate:
                        maxLength: 8192
                        type: string
                      messageTemplateValues:
                        additionalProperties:
                          type: string
                        type: object
                      signingKey:
                        properties:
                          secretRef:
                            properties:
                              name:
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          type:
                            default: gpg
                            enum:
                            - gpg
                            - ssh
                            type: string
                        required:
                        - secretRef
                        type: object
                    required:
                    - author
                    type: object
                  pullRequest:
                    properties:
                      address:
                        maxLength: 2048
                        pattern: ^https?://[^@?#]+$
                        type: string
                      provider:
                        enum:
                        - github
                        - gitlab
                        - gitea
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
                    x-kubernetes-validations:
                    - message: 'address needs secretRef: the GitRepository''s credentials
                        go only to its own host'
                      rule: '!has(self.address) || has(self.secretRef)'
                  push:
                    properties:
                      branch:
                        type: string
                      options:
                        additionalProperties:
                          type: string
                        type: object
                      refspec:
                        maxLength: 1024
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be <branch or HEAD>:refs/<name>, with no
                            + or *: a push is never forced and deletes no ref'
                          rule: self.matches('^([^+:* ][^:* ]*:refs/[^:* ]+)?$')
                    type: object
                required:
                - commit
                type: object
                x-kubernetes-validations:
                - message: pullRequest needs push.branch
                  rule: '!has(self.pullRequest) || has(self.push) && has(self.push.branch)
                    && size(self.push.branch) > 0'
              interval:
                type: string
                x-kubernetes-validations:
                - message: must be a positive duration, such as 30s or 1h30m
                  rule: duration(self) > duration('0s')
              policySelector:
                properties:
                  matchExpressions:
                    items:
                      properties:
                        key:
                          type: string
                        operator:
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              sourceRef:
                properties:
                  apiVersion:
                    enum:
                    - source.fairlead.dev/v1
                    type: string
                  kind:
                    default: GitRepository
                    enum:
                    - GitRepository
                    type: string
                  name:
                    minLength: 1
                    type: string
                  namespace:
                    type: string
                required:
                - name
                type: object
              suspend:
                type: boolean
              update:
                properties:
                  path:
                    type: string
                  strategy:
                    default: Setters
                    enum:
                    - Setters
                    type: string
                type: object
            required:
            - git
            - interval
            - sourceRef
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
              lastAutomationRunTime:
                format: date-time
                type: string
              lastHandledReconcileAt:
                type: string
              lastPushCommit:
                type: string
              lastPushTime:
                format: date-time
                type: string
              observedGeneration:
                format: int64
                type: integer
              observedPolicies:
                additionalProperties:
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
              observedSourceRevision:
                type: string
              pullRequest:
                properties:
                  state:
                    enum:
                    - Open
                    - Merged
                    - Closed
                    type: string
                  url:
                    type: string
                required:
                - state
                - url
                type: object
              refspecPending:
                type: boolean
              skipped:
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
