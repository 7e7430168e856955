version: "2"

run:
  build-tags: [e2e, upgrade]

linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nolintlint, revive, unconvert, unparam]
  settings:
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
