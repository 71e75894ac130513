name: plumb
description: Check that the Services which your manifests refer to will answer
inputs:
  paths:
    description: Files and folders of rendered manifests, one to a line
    default: "."
  namespace:
    description: The namespace of objects that name none
    default: ""
  fail-on:
    description: The verdict at which the step fails
    default: Degraded
  with-cluster:
    description: Lay the files over the cluster in KUBECONFIG, and fail only on the faults that they introduce
    default: "false"
  sarif-file:
    description: Where to write a SARIF report as well
    default: ""
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - shell: bash
      run: go build -C "$GITHUB_ACTION_PATH" -o "$RUNNER_TEMP/plumb" ./cmd/plumb
    - shell: bash
      # Inputs come through the environment, so that none is ever read as shell code.
      env:
        PATHS: ${{ inputs.paths }}
        NAMESPACE: ${{ inputs.namespace }}
        FAIL_ON: ${{ inputs.fail-on }}
        WITH_CLUSTER: ${{ inputs.with-cluster }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        check=("$RUNNER_TEMP/plumb" check --namespace="$NAMESPACE" --fail-on="$FAIL_ON" --with-cluster="$WITH_CLUSTER")
        while IFS= read -r path; do
          if [ -n "$path" ]; then check+=(--filename="$path"); fi
        done <<< "$PATHS"
        if [ -n "$SARIF_FILE" ]; then
          "${check[@]}" -o sarif > "$SARIF_FILE" || true
        fi
        "${check[@]}" -o github
