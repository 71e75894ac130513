# make lab SCENARIOS=all ROUTING=endpoint RUN='plumb check -A'; see docs/lab.md.
SCENARIOS ?= demo
ROUTING ?= cluster-ip
export SCENARIOS ROUTING RUN

LAB = PATH="$(CURDIR)/bin:$$PATH" bin/lab

.PHONY: bench build test lint docs demo lab lab-programs

build:
	go build -o bin/plumb ./cmd/plumb

# The end-to-end tests build plumb themselves, which go test's cache cannot see.
test: lab-programs
	go test -count=1 -timeout=20m ./...

lint:
	golangci-lint run
	go vet ./...

docs:
	go generate ./...

demo: lab-programs build
	@$(LAB) demo

lab: lab-programs build
	@$(LAB) shell --scenarios="$$SCENARIOS" --routing="$$ROUTING" $${RUN:+-- sh -c "$$RUN"}

# make bench ONLY='^check'; see docs/performance.md.
bench: export ONLY := $(value ONLY)
bench: lab-programs
	go build -o bin/bench/ ./cmd/plumb ./test/bench/...
	@bin/bench/bench -only="$$ONLY"

lab-programs:
	go build -o bin/lab ./internal/lab/cmd/lab
	@bin/lab programs
