# make lab SCENARIOS=all ROUTING=endpoint RUN='plumb check -A'; see docs/lab.md.
SCENARIOS ?= demo
ROUTING ?= cluster-ip
export SCENARIOS ROUTING RUN

LAB = PATH="$(CURDIR)/bin:$$PATH" bin/lab

.PHONY: bench build test lint docs demo lab lab-programs

build:
	go build -o bin/plumb ./cmd/plumb

# The end-to-end tests build plumb themselves, which go test's cache cannot see.
test: lab-programs helm
	PATH="$$PATH:$(CURDIR)/bin/tools" go test -count=1 -timeout=20m ./...

.PHONY: helm
helm:
	@command -v helm >/dev/null || [ -x bin/tools/helm ] || { \
		echo "building Helm, which the tests use (once; about 3 minutes on 2 cores)"; \
		go -C internal/lab/helm build -o "$(CURDIR)/bin/tools/" tool; }

.PHONY: test-browser
test-browser:
	go test -count=1 -tags browser ./test/browser

lint:
	golangci-lint run
	go vet -tags browser ./...
	cd deploy/tools && golangci-lint run && go vet ./...

docs:
	go generate ./...

demo: lab-programs build
	@$(LAB) demo

.PHONY: demo-neg
demo-neg: lab-programs controller
	go build -o bin/demo-neg ./internal/controller/neg/neglab/demo
	@bin/demo-neg bin/plumb-controller

lab: lab-programs build
	@$(LAB) shell --scenarios="$$SCENARIOS" --routing="$$ROUTING" $${RUN:+-- sh -c "$$RUN"}

# make bench ONLY='^check'; see docs/performance.md.
bench: export ONLY := $(value ONLY)
bench: lab-programs helm
	go build -o bin/bench/ ./cmd/plumb ./test/bench/...
	go build $(CONTROLLER_TAGS) -o bin/bench/ ./cmd/plumb-controller
	@PATH="$$PATH:$(CURDIR)/bin/tools" bin/bench/bench -only="$$ONLY"

# make image IMAGE=registry.example/plumb-controller:0.1.0 PUSH=true; see docs/controller.md.
IMAGE ?= plumb-controller:0.1.0
PUSH ?= false
# gRPC's debug pages, which are never served, use templates, and those make the linker keep every exported method.
CONTROLLER_TAGS := -tags=grpcnotrace
.PHONY: controller generate image test-image

controller:
	go build $(CONTROLLER_TAGS) -o bin/plumb-controller ./cmd/plumb-controller

generate:
	go -C deploy/tools build -o "$(CURDIR)/bin/" sigs.k8s.io/controller-tools/cmd/controller-gen
	bin/controller-gen object crd paths=./api/... output:crd:dir=deploy/chart/crds
	bin/controller-gen rbac:roleName=unnamed paths='./internal/controller;./internal/controller/health;./internal/controller/apiservices' output:rbac:dir=deploy/chart/generated

image:
	CGO_ENABLED=0 GOOS=linux go build $(CONTROLLER_TAGS) -trimpath -ldflags='-s -w' -o bin/image/plumb-controller ./cmd/plumb-controller
	GOARCH= go -C deploy/tools run ./image -binary="$(CURDIR)/bin/image/plumb-controller" -output="$(CURDIR)/bin/plumb-controller.tar" -tag="$(IMAGE)" -push=$(PUSH)

test-image:
	go -C deploy/tools test ./image

lab-programs:
	go build -o bin/lab ./internal/lab/cmd/lab
	@bin/lab programs

# These need Chromium and promtool, which make test does without.
.PHONY: test-extras test-alerts
test-extras: test-browser test-alerts test-image

test-alerts:
	promtool test rules deploy/chart/monitoring/alerts_test.yaml
