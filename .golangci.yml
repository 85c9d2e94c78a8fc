version: "2"

run:
  build-tags: [realkafka, services]
  tests: true

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - usestdlibvars
    - wastedassign
    - zerologlint
  settings:
    depguard:
      rules:
        one-kafka-client:
          files:
            - "**/pkg/**"
            - "**/topology/**"
            - "!**/pkg/retrytest/**"
            - "!$test"
          deny:
            - pkg: github.com/twmb/franz-go
              desc: kafka-go is the product's client; franz-go is for the embedded broker and for tests
    forbidigo:
      forbid:
        - pattern: ^[tbf]\.Skip(f|Now)?$
          msg: a test that needs more than Go takes a build tag and fails without it
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/reprise-kafka/reprise]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
