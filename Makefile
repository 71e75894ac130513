# The chart is the one place that names the version.
VERSION := $(shell sed -n 's/^appVersion: //p' deploy/chart/Chart.yaml)
# gRPC's debug pages, which are never served, use templates, and those make the linker keep every exported method.
CONTROLLER_TAGS := -tags=grpcnotrace
# Suites that make test leaves out, since they need more programs or more time.
SUITE_TAGS := browser,install,interop,node,prometheus,stress

# The suites build plumb themselves, which go test's cache cannot see.
GO_TEST = PATH="$$PATH:$(CURDIR)/bin/tools" go test -count=1 -timeout=60m
LAB = PATH="$(CURDIR)/bin:$$PATH" bin/lab

# Build

.PHONY: build controller image cli-image release generate

build:
	go build -o bin/plumb ./cmd/plumb

controller:
	go build $(CONTROLLER_TAGS) -o bin/plumb-controller ./cmd/plumb-controller

# make image IMAGE=registry.example/plumb-controller:0.1.0 ARCHES='amd64 arm64' PUSH=true; see docs/install.md.
PUSH ?= false
image: PROGRAM := plumb-controller
image: TAGS := $(CONTROLLER_TAGS)
image: ARCHES ?= $(shell go env GOARCH)
cli-image: PROGRAM := plumb
cli-image: ARCHES ?= amd64 arm64
IMAGE ?= $(PROGRAM):$(VERSION)
image cli-image:
	for arch in $(ARCHES); do CGO_ENABLED=0 GOOS=linux GOARCH=$$arch go build $(TAGS) -trimpath \
		-ldflags='-s -w -X github.com/kubeplumb/plumb/internal/version.stamp=v$(VERSION)' -o bin/image/$$arch/ ./cmd/$(PROGRAM) || exit; done
	GOARCH= go -C deploy/tools run ./image -output="$(CURDIR)/bin/$(PROGRAM).tar" -tag="$(IMAGE)" -push=$(PUSH) \
		$(foreach arch,$(ARCHES),"$(CURDIR)/bin/image/$(arch)/$(PROGRAM)")

# make release BASE_URL=https://downloads.example/plumb; see docs/install.md.
BASE_URL ?= https://downloads.example/plumb
RELEASE_DIR ?= bin/release
release:
	deploy/release.sh "$(VERSION)" "$(BASE_URL)" "$(RELEASE_DIR)"

generate:
	go generate ./...
	go -C deploy/tools build -o "$(CURDIR)/bin/" sigs.k8s.io/controller-tools/cmd/controller-gen
	bin/controller-gen object crd paths=./api/... output:crd:dir=deploy/chart/crds
	bin/controller-gen object paths=./internal/kinds/...
	bin/controller-gen rbac:roleName=unnamed paths='./internal/controller;./internal/controller/health;./internal/controller/apiservices;./internal/controller/neg' output:rbac:dir=deploy/chart/generated

# The lab; see docs/lab.md.

.PHONY: demo demo-neg lab bench lab-programs node-programs helm

demo: lab-programs build
	@$(LAB) demo

demo-neg: lab-programs controller
	go build -o bin/demo-neg ./internal/lab/neglab/demo
	@bin/demo-neg bin/plumb-controller

# make lab SCENARIOS=all ROUTING=endpoint RUN='plumb check -A'
SCENARIOS ?= demo
ROUTING ?= cluster-ip
export SCENARIOS ROUTING RUN
lab: lab-programs build
	@$(LAB) shell --scenarios="$$SCENARIOS" --routing="$$ROUTING" $${RUN:+-- sh -c "$$RUN"}

# make bench ONLY='^check'; see docs/performance.md.
bench: export ONLY := $(value ONLY)
bench: node-programs lab-programs helm
	go build -o bin/bench/ ./cmd/plumb ./test/bench/...
	go build $(CONTROLLER_TAGS) -o bin/bench/ ./cmd/plumb-controller
	@PATH="$$PATH:$(CURDIR)/bin/tools" bin/bench/bench -only="$$ONLY"

# The check of the host comes before any build, so that what is missing is named at once.
lab-programs:
	@internal/lab/packages.sh host >/dev/null
	go build -o bin/lab ./internal/lab/cmd/lab
	@bin/lab programs

node-programs:
	@internal/lab/packages.sh node >/dev/null

helm:
	@command -v helm >/dev/null || [ -x bin/tools/helm ] || { \
		echo "building Helm, which the tests use (once; about 3 minutes on 2 cores)"; \
		go -C internal/lab/helm build -o "$(CURDIR)/bin/tools/" tool; }

# Checks; see CONTRIBUTING.md.

.PHONY: test test-short check-generated test-extras test-browser test-alerts test-image test-library test-install test-node test-interop test-stress test-race fuzz lint

test: lab-programs helm
	$(GO_TEST) ./...

test-short:
	go test -short -race ./...

# Checksums and not git diff, so that it also works with uncommitted changes.
CHECKSUMS = git ls-files -z --cached --others --exclude-standard | xargs -0 cksum 2>&1
check-generated:
	@mkdir -p bin && { $(CHECKSUMS); true; } >bin/checksums
	$(MAKE) generate
	@$(CHECKSUMS) | diff bin/checksums - || { echo "These generated files were out of date. They are current now: commit them."; exit 1; }

test-extras: test-browser test-alerts test-image test-library

test-browser:
	$(GO_TEST) -tags browser ./test/browser

test-alerts: lab-programs helm
	promtool test rules deploy/chart/monitoring/alerts_test.yaml
	$(GO_TEST) -tags prometheus ./test/controller -run TestPrometheus

test-image:
	go -C deploy/tools test ./image

test-library:
	$(GO_TEST) -tags install ./test/install -run TestAnotherModule

test-install: lab-programs
	$(GO_TEST) -tags install ./test/install

test-node: node-programs lab-programs helm
	$(GO_TEST) -tags node ./test/node

test-interop: node-programs lab-programs helm
	$(GO_TEST) -tags interop ./test/interop

test-stress: lab-programs helm
	$(GO_TEST) -tags stress ./test/stress

# GOFLAGS also reaches the commands that the suites build. Those may be killed, or have
# their output dropped, so every process leaves its races in a file.
test-race: lab-programs helm
	rm -rf bin/races && mkdir -p bin/races
	GOFLAGS="$$(go env GOFLAGS) -race" GORACE="log_path=$(CURDIR)/bin/races/race atexit_sleep_ms=0" $(GO_TEST) ./...; \
		status=$$?; ! grep -r '' bin/races && exit $$status

# make fuzz FUZZTIME=5m runs every fuzz target in turn.
FUZZTIME ?= 20s
fuzz:
	@grep -r -o --include='*_test.go' '^func Fuzz[A-Za-z0-9_]*' . | while IFS=: read -r file target; do \
		echo "$$file: $${target#func }"; \
		go test "$${file%/*}" -run '^$$' -fuzz "^$${target#func }\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s || exit; done

# A cache that another checkout has filled gives that one's paths, which no exclusion matches.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
lint:
	golangci-lint run
	go vet -tags $(SUITE_TAGS) ./...
	cd deploy/tools && golangci-lint run && go vet ./...
