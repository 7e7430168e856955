version: "2"

run:
  build-tags: [e2e, upgrade]

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    # Low layers do not import high ones. docs/architecture.md has the order.
    depguard:
      rules:
        leaves:
          files: ["${base-path}/internal/cel/**", "${base-path}/internal/errclass/**", "${base-path}/internal/limits/**", "${base-path}/internal/manifest/**", "${base-path}/internal/redact/**", "${base-path}/internal/slots/**", "${base-path}/internal/text/**", "${base-path}/internal/worker/**", "!$test"]
          deny:
            - pkg: fairlead.dev/internal/controller
            - pkg: fairlead.dev/internal/remote
            - pkg: fairlead.dev/internal/source
            - pkg: fairlead.dev/internal/cluster
            - pkg: fairlead.dev/internal/compat
            - pkg: fairlead.dev/internal/build
            - pkg: fairlead.dev/internal/delivery
            - pkg: fairlead.dev/internal/view
            - pkg: fairlead.dev/internal/testing
        controller:
          files: ["${base-path}/internal/controller/**", "!$test"]
          deny:
            - pkg: fairlead.dev/internal/remote
            - pkg: fairlead.dev/internal/source
            - pkg: fairlead.dev/internal/cluster
            - pkg: fairlead.dev/internal/compat
            - pkg: fairlead.dev/internal/build
            - pkg: fairlead.dev/internal/delivery
            - pkg: fairlead.dev/internal/view
            - pkg: fairlead.dev/internal/testing
        remote-source-cluster:
          files: ["${base-path}/internal/remote/**", "${base-path}/internal/source/**", "${base-path}/internal/cluster/**", "!$test"]
          deny:
            - pkg: fairlead.dev/internal/compat
            - pkg: fairlead.dev/internal/build
            - pkg: fairlead.dev/internal/delivery
            - pkg: fairlead.dev/internal/view
            - pkg: fairlead.dev/internal/testing
        build:
          files: ["${base-path}/internal/build/**", "!$test"]
          deny:
            - pkg: fairlead.dev/internal/cluster
            - pkg: fairlead.dev/internal/delivery
            - pkg: fairlead.dev/internal/view
            - pkg: fairlead.dev/internal/testing
        compat:
          files: ["${base-path}/internal/compat/**", "!$test"]
          deny:
            - pkg: fairlead.dev/internal/delivery
            - pkg: fairlead.dev/internal/view
            - pkg: fairlead.dev/internal/testing
        delivery:
          files: ["${base-path}/internal/delivery/**", "!$test"]
          deny:
            - pkg: fairlead.dev/internal/remote
            - pkg: fairlead.dev/internal/view
            - pkg: fairlead.dev/internal/testing
        view:
          files: ["${base-path}/internal/view/**", "!$test"]
          deny:
            - pkg: fairlead.dev/internal/remote
            - pkg: fairlead.dev/internal/testing
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # Users' kustomization files still have the deprecated fields.
      - path: internal/build/kustomize/(deprecated|patches|batches)\.go
        text: "SA1019: (f|k|folder)\\."

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
