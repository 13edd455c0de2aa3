version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  exclusions:
    presets: [std-error-handling]
    rules:
      - { path: examples/guide/guide.go, text: "^exported: " } # its types stand as the guide shows them
  settings:
    # Imports run one way:
    #   cmd → demo → throng → systems → components → ecs
    #   throng → net → net/wire → ecs
    # Each rule lists all of this module that a layer may import. Tests may import more.
    depguard:
      rules:
        ecs:
          list-mode: lax
          files: ["${base-path}/ecs/**", "!$test"]
          deny: &module
            - pkg: github.com/throng-go/throng
              desc: imports run one way; see docs/architecture.md
          allow:
            - github.com/throng-go/throng/ecs/
            - github.com/throng-go/throng/internal/attrtag
            - github.com/throng-go/throng/internal/hot
            - github.com/throng-go/throng/internal/pack
            - github.com/throng-go/throng/internal/suggest
            - github.com/throng-go/throng/internal/textfile
        components:
          list-mode: lax
          files: ["${base-path}/components/**", "!$test"]
          deny: *module
          allow:
            - github.com/throng-go/throng/components/
            - github.com/throng-go/throng/ecs
            - github.com/throng-go/throng/internal/hot
        each-system:
          list-mode: lax
          files: ["${base-path}/systems/*/**", "!${base-path}/systems/persist/**", "!${base-path}/systems/instance/**", "!$test"]
          deny:
            - pkg: github.com/throng-go/throng
              desc: systems talk through components, and may use no more of net than net/wire
            - pkg: net
              desc: no system touches a socket
          allow:
            - github.com/throng-go/throng/components
            - github.com/throng-go/throng/ecs
            - github.com/throng-go/throng/internal/hot
            - github.com/throng-go/throng/internal/roundrobin
            - github.com/throng-go/throng/net/wire
        persist:
          list-mode: lax
          files: ["${base-path}/systems/persist/**", "!$test"]
          deny: *module
          allow:
            - github.com/throng-go/throng/components
            - github.com/throng-go/throng/ecs
            - github.com/throng-go/throng/systems/persist/store
        instance:
          list-mode: lax
          files: ["${base-path}/systems/instance/**", "${base-path}/internal/mirror/**", "!$test"]
          deny: *module
          allow:
            - github.com/throng-go/throng/components
            - github.com/throng-go/throng/ecs
            - github.com/throng-go/throng/internal/handoff
            - github.com/throng-go/throng/internal/hosting
            - github.com/throng-go/throng/internal/mirror
            - github.com/throng-go/throng/internal/pack
            - github.com/throng-go/throng/internal/suggest
        system-list:
          list-mode: lax
          files: ["${base-path}/systems/*.go", "!$test"]
          deny: *module
          allow:
            - github.com/throng-go/throng/ecs
            - github.com/throng-go/throng/systems/
        wire:
          list-mode: lax
          files: ["${base-path}/net/wire/**", "!$test"]
          deny:
            - pkg: github.com/throng-go/throng
              desc: wire stands on ecs alone
            - pkg: net
              desc: wire touches no socket
          allow:
            - github.com/throng-go/throng/ecs
            - github.com/throng-go/throng/internal/pack
        net:
          list-mode: lax
          files: ["${base-path}/net/**", "!$test"]
          deny: *module
          allow:
            - github.com/throng-go/throng/ecs
            - github.com/throng-go/throng/internal/connlimit
            - github.com/throng-go/throng/internal/cputime
            - github.com/throng-go/throng/internal/credential
            - github.com/throng-go/throng/internal/handoff
            - github.com/throng-go/throng/internal/hot
            - github.com/throng-go/throng/internal/pack
            - github.com/throng-go/throng/internal/quick
            - github.com/throng-go/throng/internal/suggest
            - github.com/throng-go/throng/internal/textfile
            - github.com/throng-go/throng/net/
        framework:
          list-mode: lax
          files: ["${base-path}/*.go", "${base-path}/internal/**", "${base-path}/throngtest/**", "!$test"]
          deny:
            - pkg: github.com/throng-go/throng/demo
              desc: the framework knows no game
        below-throngtest:
          list-mode: lax
          files: ["${base-path}/*.go", "${base-path}/internal/**", "!${base-path}/internal/simulation/**", "!$test"]
          deny:
            - pkg: github.com/throng-go/throng/throngtest
              desc: throngtest stands above throng
        games:
          list-mode: lax
          files: ["${base-path}/demo/**", "${base-path}/examples/**", "!$test"]
          deny:
            - pkg: github.com/throng-go/throng/internal
              desc: games use only the public API
        donburi:
          list-mode: lax
          files: ["!${base-path}/ecs/*.go"]
          deny:
            - pkg: github.com/yohamta/donburi
              desc: package ecs keeps its hazards out of reach

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
