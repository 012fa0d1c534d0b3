# The product is pure Go. Only the race detector and the benchmark's peers use cgo.
export CGO_ENABLED = 0

# Every Go module: the product, the benchmark and the code generators.
MODULES := $(patsubst %/go.mod,%,$(shell find . -name go.mod -not -path '*/testdata/*' | sort))
LINT_TARGETS := $(MODULES:%=lint@%)

.PHONY: test race lint generate bench $(LINT_TARGETS)

test:
	go test ./...

race:
	CGO_ENABLED=1 go test -race ./...

lint: $(LINT_TARGETS)

lint@./bench: CGO_ENABLED = 1
$(LINT_TARGETS): lint@%:
	cd $* && go vet ./... && golangci-lint run --allow-serial-runners ./...

generate:
	go generate ./...

# For example: make bench ARGS='tpch -queries 9,13'
bench:
	cd bench && CGO_ENABLED=1 go run . $(ARGS)
