# make release runs this, in a clone that has the version's tag. Nothing is published.
version: 2
project_name: plumb
builds:
  - main: ./cmd/plumb
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    # The go command records the tag as the module's version.
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
archives:
  - name_template: "plumb_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    format_overrides:
      - goos: windows
        formats: [zip]
    # The same commit gives the same bytes, whoever builds it.
    builds_info: &fixed
      owner: root
      group: root
      mtime: "{{ .CommitDate }}"
    files:
      - src: LICENSE
        info:
          <<: *fixed
          mode: 0644
checksum:
  name_template: checksums.txt
krews:
  - skip_upload: true
    repository: {owner: kubeplumb, name: plumb}
    url_template: "{{ .Env.BASE_URL }}/{{ .ArtifactName }}"
    homepage: https://github.com/kubeplumb/plumb
    short_description: Find out why nothing answers behind a Service
    description: |-
      Follows what APIServices, admission and conversion webhooks, Ingresses and
      Gateway API routes say about Services down to every replica, names the
      root cause, and waits until they really serve.
changelog:
  disable: true
release:
  disable: true
