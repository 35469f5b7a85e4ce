version: "2"

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - errorlint
    - intrange
    - nolintlint
    - unconvert
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
