version: "2"
linters:
  enable: [bodyclose, depguard, errorlint, nolintlint, revive, unconvert, usestdlibvars, wastedassign]
  settings:
    revive:
      rules:
        - name: package-comments
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T"}]
        - name: error-strings
        - name: indent-error-flow
        - name: receiver-naming
        - name: unused-parameter
        - name: var-naming
    depguard:
      rules:
        events:
          files: ["**/events/**", "!$test"]
          deny:
            - {pkg: github.com/turnfold/turnfold/policies, desc: events imports nothing else of Turnfold}
            - {pkg: github.com/turnfold/turnfold/state, desc: events imports nothing else of Turnfold}
            - {pkg: github.com/turnfold/turnfold/processor, desc: events imports nothing else of Turnfold}
            - {pkg: github.com/nats-io/nats-server, desc: the SDK must not pull in the server}
        policies:
          files: ["**/policies/**", "!$test"]
          deny:
            - {pkg: github.com/turnfold/turnfold/state, desc: policies import only events}
        pure:
          files: ["**/policies/**", "**/state/**", "!$test"]
          deny:
            - {pkg: github.com/turnfold/turnfold/processor, desc: all I/O belongs in processor}
            - {pkg: github.com/nats-io, desc: all I/O belongs in processor}
            - {pkg: github.com/rs/zerolog, desc: the fold has no logger}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
