version: "2"
run:
  build-tags: [browser, install, interop, node, prometheus, stress]
linters:
  default: standard
  enable:
    - errorlint
    - gocognit
    - lll
    - misspell
    - nilnesserr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    gocognit:
      min-complexity: 25
    lll:
      line-length: 140
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      # A marker cannot be wrapped.
      - linters: [lll]
        source: '^\s*// \+kubebuilder'
      # Tests and their support hold tables and YAML, which read best with one case to a line.
      - linters: [gocognit, lll]
        path: _test\.go$|^test/|^internal/lab/
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
