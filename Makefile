# `make help` lists the targets. docs/development.md explains them.

SHELL := bash
.DEFAULT_GOAL := help

# Every go command uses the same settings, so that all of them share one build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(sort $(shell go env GOFLAGS) -trimpath -buildvcs=false)

MODULES := $(patsubst %/go.mod,%,$(wildcard */go.mod))
CONTROLLERS := $(filter %-controller,$(MODULES))
PACKAGES := $(MODULES:%=./%/...)

# The version is the image tag that the manifests name, unless the command line gives another.
VERSION := $(shell sed -n 's|.*image: localhost/fairlead/.*:||p' manifests/source-controller/deployment.yaml)
# gRPC's trace pages use templates, which make the linker keep every method: a quarter of kustomize-controller.
BUILD := go build -tags grpcnotrace -ldflags '-s -w -X fairlead.dev/internal/controller.Version=$(VERSION) -X fairlead.dev/cli/internal/installation.version=$(VERSION)'

HOST := $(shell go env GOHOSTOS)/$(shell go env GOHOSTARCH)
# The folder for a platform's binaries. All targets share it, so that nothing is linked twice.
bin_for = $(if $(filter $(HOST),$1),bin,dist/$(subst /,-,$1))

PREFIX ?= /usr/local
# Not every shell expands the ~ in PREFIX=~/.local.
INSTALL_DIR = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX)/bin)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

IMAGE_ARCH ?= $(notdir $(HOST))
IMAGE_BIN := $(call bin_for,linux/$(IMAGE_ARCH))
BUILD_FOR_IMAGE := GOOS=linux GOARCH=$(IMAGE_ARCH) $(BUILD)
PACK_IMAGES := go run ./hack/images --arch $(IMAGE_ARCH)
OVERLAY_BASE ?= manifests

WITH_TOOLS := hack/scripts/with-tools
CLUSTER_TOOLS := kube-apiserver etcd kubectl
TEST_TOOLS := $(CLUSTER_TOOLS) kustomize helm sops age age-keygen git gpg sshd ssh-keygen docker-registry cosign rclone chromium

# The packages whose tests need servers or tools. The slowest come first, so that none of them runs alone at the end.
SERVER_PACKAGES := ./helm-controller ./kustomize-controller ./hack/integration ./cli/internal/adoption ./source-controller \
	./notification-controller ./cli/internal/command ./hack/install ./cli/internal/local ./image-automation-controller \
	./cli/internal/ui ./cli/internal/provenance ./hack/dist ./hack/images ./hack/sandbox ./internal/testing/... \
	./internal/build/decrypt ./internal/remote/git ./internal/remote/registry
UNIT_PACKAGES = $(filter-out $(shell go list $(SERVER_PACKAGES)),$(shell go list $(PACKAGES)))

# A package that starts servers keeps less than one core busy, so even two cores have room for four.
TEST_JOBS ?= 4

FUZZ_TIME ?= 30s

.PHONY: help build cli install dist version generate tidy verify vet lint test test-unit test-upgrade fuzz bench soak images e2e-build e2e demo down

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' Makefile

demo: build ## Start a local sandbox, show Fairlead at work, and leave it running
	@$(WITH_TOOLS) $(CLUSTER_TOOLS) git sops age-keygen -- go run ./hack/sandbox demo $(CONTROLLERS:%=bin/%)

down: ## Stop the sandbox
	@go run ./hack/sandbox down

build: ## Build the binaries into bin/
	@echo 'Building $(CONTROLLERS) fairlead (the first build takes a few minutes)'
	@$(BUILD) -o bin/ $(CONTROLLERS:%=./%)
	@$(BUILD) -o bin/fairlead ./cli

cli:
	$(BUILD) -o bin/fairlead ./cli

install: cli ## Install the fairlead command into PREFIX/bin
	mkdir -p '$(INSTALL_DIR)'
	install -m 755 bin/fairlead '$(INSTALL_DIR)/fairlead'

test: ## Run all tests
	@$(WITH_TOOLS) $(TEST_TOOLS) -- hack/scripts/test $(TEST_JOBS) $(SERVER_PACKAGES) $(PACKAGES)

# The tests can find no program, so one that needs a server or a tool fails here. docs/development.md says what to do then.
test-unit: ## Run the tests that need no server and no tool
	@PATH= KUBEBUILDER_ASSETS= CHROMIUM= '$(shell go env GOROOT)/bin/go' test -short -vet=off -p $(TEST_JOBS) $(UNIT_PACKAGES)

test-upgrade: ## Upgrade from the last release, which is built from git's history
	@$(WITH_TOOLS) $(CLUSTER_TOOLS) kustomize helm sops age-keygen git sshd ssh-keygen docker-registry rclone -- \
		go test -count=1 -vet=off -tags upgrade -run '^TestUpgrade' ./hack/integration

fuzz: ## Run each fuzz target for FUZZ_TIME; FUZZ=regexp picks some
	@$(WITH_TOOLS) git -- hack/scripts/fuzz '$(FUZZ_TIME)' '$(FUZZ)'

bench: build ## Measure speed and cost; FLUX=folder compares with Flux. See docs/performance.md
	@$(WITH_TOOLS) $(CLUSTER_TOOLS) git -- go run ./hack/bench $(if $(FLUX),--flux '$(FLUX)') $(BENCH_FLAGS)

soak: build ## Run 200 seeds of random commits and faults. See docs/faults.md
	@$(WITH_TOOLS) $(CLUSTER_TOOLS) git docker-registry sops age-keygen -- go run ./hack/soak $(SOAK_FLAGS)

verify: vet lint ## Run vet and lint

vet: ## Check generated files and modules, and run go vet
	$(WITH_TOOLS) controller-gen kustomize -- hack/scripts/generate --check
	hack/scripts/tidy --check
	for module in $(MODULES); do GOWORK=off go -C $$module vet -tags e2e,upgrade ./... || exit; done

# Cached findings name files by their full path, so a cache that checkouts share gives one the findings of another.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/lint
lint: ## Run golangci-lint
	$(WITH_TOOLS) golangci-lint -- golangci-lint run $(PACKAGES)

generate: ## Regenerate deep copies, CRDs, ClusterRoles and the embedded manifests
	$(WITH_TOOLS) controller-gen kustomize -- hack/scripts/generate

tidy: ## Tidy every module and give them all the same dependency versions
	hack/scripts/tidy

images: ## Build dist/images/*.tar; with REGISTRY=host/path, push them and write dist/overlay
	$(BUILD_FOR_IMAGE) -o $(IMAGE_BIN)/ $(CONTROLLERS:%=./%)
	$(PACK_IMAGES) --tag $(VERSION) --out dist/images $(if $(REGISTRY),--registry $(REGISTRY) --overlay dist/overlay --overlay-base $(OVERLAY_BASE)) $(CONTROLLERS:%=$(IMAGE_BIN)/%)

# $(call build_for,PLATFORM). The last, empty line keeps one platform's commands apart from the next one's.
define build_for
GOOS=$(subst /, GOARCH=,$1) $(BUILD) -o $(call bin_for,$1)/fairlead ./cli
$(if $(filter linux/%,$1),GOOS=$(subst /, GOARCH=,$1) $(BUILD) -o $(call bin_for,$1)/ $(CONTROLLERS:%=./%))

endef

# $(call release,FOLDER,PLATFORMS)
define release
$(foreach platform,$2,$(if $(filter linux/% darwin/%,$(platform)),,$(error PLATFORMS takes words such as linux/amd64 and darwin/arm64, not $(platform))))
rm -rf $1 && mkdir -p dist
$(foreach platform,$2,$(call build_for,$(platform)))
bin/fairlead install --export >dist/install.yaml
hack/scripts/licenses ./cli $(CONTROLLERS:%=./%) >dist/THIRD_PARTY_LICENSES
go run ./hack/dist --version $(VERSION) --install dist/install.yaml --licenses dist/THIRD_PARTY_LICENSES --out $1 \
	$(foreach platform,$2,$(platform)=$(call bin_for,$(platform)))
endef

dist: cli ## Build the release files for PLATFORMS into dist/release. See docs/release.md
	$(call release,dist/release,$(sort $(PLATFORMS)))

version: ## Print the version
	@echo $(VERSION)

e2e-build: images cli ## Build the end-to-end suite into dist/e2e without running it
	$(call release,dist/e2e/release,$(sort $(HOST) linux/$(IMAGE_ARCH)))
	$(BUILD_FOR_IMAGE) -o dist/e2e/ ./hack/e2e/workload
	$(PACK_IMAGES) --tag e2e --out dist/e2e dist/e2e/workload
	go test -vet=off -tags e2e -c -o dist/e2e/suite ./hack/e2e

e2e: $(if $(E2E_KUBECONFIG),e2e-build) ## Run the end-to-end suite on the throw-away cluster in E2E_KUBECONFIG
	$(if $(E2E_KUBECONFIG),,$(error set E2E_KUBECONFIG to the kubeconfig of a throw-away cluster; see docs/development.md))
	$(WITH_TOOLS) kubectl kustomize git docker-registry -- dist/e2e/suite -test.v -test.timeout 20m $(E2E_FLAGS)
