export CGO_ENABLED ?= 0
# Every build, vet and test then shares one set of compiled packages.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath
PREFIX ?= $(HOME)/.local
GO_TEST = go test -count=1
# $(call packages,A|B) lists every package other than infra and the folders tests/A and tests/B.
packages = $$(go list ./... | grep -Ev "/(infra|tests/($(1)))(/|$$)")
# Two suites go without the race detector. The AWS suite builds the CDK, which is too slow to build again. A history
# does one thing at a time, and its time goes to SQLite, which the detector slows most.
TEST_LOCAL = $(if $(RACE),CGO_ENABLED=1) $(GO_TEST) $(if $(RACE),-race) $(call packages,aws|histories) && \
	$(GO_TEST) ./tests/histories && { [ -z "$$WEIR_TEST_MARIADB" ] || { $(TEST_MARIADB); }; }
# make test-race takes the code in which goroutines meet. It leaves SQLite itself unwatched, since only one goroutine at
# a time has a connection, and the detector would slow it tenfold.
GO_RACE = CGO_ENABLED=1 $(GO_TEST) -race -vet=off '-gcflags=github.com/ncruces/go-sqlite3-wasm/...=-race=false'
RACY_PACKAGES = $(addprefix ./shared/,api engine local steps/snapshots store/sqlite warehouse/postgres worker)
RACY_LOADS = Paused|Parallel|Large|CutOff|Cancelled|Superseded|CopiedExactly|Extracted
# This repeats the tests of MySQL, and passes over the cases that are named after another database.
TEST_MARIADB = echo On MariaDB: && WEIR_TEST_MYSQL=$$WEIR_TEST_MARIADB \
	$(GO_TEST) -skip "/^(sqlite|postgres)$$" ./shared/warehouse/... ./shared/steps/...
TEST_AWS = $(GO_TEST) -timeout=15m ./tests/aws/...
# make quick runs only these scenarios, and leaves out the slowest tests of loads.
QUICK_SCENARIOS = approve|bad_rows|hold|merging|publish|send_back
SLOW_TESTS = TestIncrementsLoseNoChange|TestCopiesOfOneStepAreCapped|TestMergesFollowTheSourceAndRollBack

.PHONY: help build demo install dist quick test test-local test-race test-browser test-mariadb test-aws test-localstack fuzz
.PHONY: precompile lint pictures synth bench bench-aws soak

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/weir
	go build -o bin/weir ./scripts/weir

demo: build ## Run the telecom example in a new folder, and leave a gate to decide
	@bin/weir demo
	@echo 'Here weir is bin/weir. To put it on your PATH: make install'

install: build ## Copy weir to PREFIX/bin (default: ~/.local/bin)
	install -d "$(PREFIX)/bin"
	install bin/weir "$(PREFIX)/bin/weir"

dist: ## Build archives for Linux and macOS, with checksums, in dist
	@scripts/dist.sh

quick: ## Test every package and a few scenarios on SQLite, with no server, in under a minute
	@env -u WEIR_TEST_POSTGRES -u WEIR_TEST_MYSQL -u WEIR_TEST_MARIADB scripts/with-tools.sh none sh -c \
		'$(GO_TEST) -vet=off -skip "$(SLOW_TESTS)" $(call packages,aws|browser|faults|histories|scenarios|tampering) && \
		$(GO_TEST) -vet=off ./tests/scenarios -run "TestSQLite/^($(QUICK_SCENARIOS))$$"'

test: ## Run every suite that this machine can, and name the others (RACE=1 adds the race detector)
	@scripts/with-tools.sh postgres,mysql,mariadb,files,browser,aws sh -c '$(TEST_LOCAL) && $(TEST_AWS)'

test-local: ## Run all but the AWS suite
	@scripts/with-tools.sh postgres,mysql,mariadb,files,browser sh -c '$(TEST_LOCAL)'

test-race: ## Run the race detector on the engine, the API, the worker and the parallel parts of a load
	@scripts/with-tools.sh postgres,mysql,files sh -c \
		"$(GO_RACE) $(RACY_PACKAGES) && $(GO_RACE) ./shared/steps/load -run '$(RACY_LOADS)'"

# This builds the tests that .ci/run ends with, and runs none.
precompile:
	@$(GO_RACE) -exec=true $(RACY_PACKAGES) ./shared/steps/load >/dev/null
	@GOFLAGS="$$GOFLAGS -exec=true" scripts/fuzz.sh 6 5 >/dev/null

test-browser: ## Drive the console in Chromium (WEIR_SCREENSHOTS=/a/folder saves pictures of every page)
	@scripts/with-tools.sh browser go test -count=1 ./tests/browser/...

test-mariadb: ## Run the MySQL tests on MariaDB
	@scripts/with-tools.sh postgres,files,mariadb sh -c '$(TEST_MARIADB)'

test-aws: ## Deploy the stack on an emulator, and run the AWS suite on it
	@scripts/with-tools.sh postgres,files,aws $(TEST_AWS)

test-localstack: ## Run the AWS suite on LocalStack, which needs Docker
	docker compose -f tests/compose.yaml up --detach --wait
	AWS_ENDPOINT_URL=http://127.0.0.1:4566 WEIR_TEST_POSTGRES=postgres://postgres@localhost.localstack.cloud:54329/postgres \
		$(MAKE) test-aws; status=$$?; docker compose -f tests/compose.yaml down; exit $$status

fuzz: ## Fuzz every target for EACH seconds (default: 10); ONLY=Split picks those that match a pattern
	@scripts/fuzz.sh all $(or $(EACH),10) '$(ONLY)'

soak: ## Play HISTORIES histories (default: 10000) and strike each runtime with FAULTS faults (default: 1000), for hours; SEED repeats one, and ON=histories, faults or aws picks a suite
	@HISTORIES=$(or $(HISTORIES),10000) FAULTS=$(or $(FAULTS),1000) SEED=$(SEED) scripts/with-tools.sh postgres,mysql,files,aws \
		go test -count=1 -timeout=0 -p=1 -v -run 'TestHistories|TestFaults|TestNoPasswordLeaks' $(addprefix ./tests/,$(or $(ON),histories faults aws))

lint: ## Run go vet and golangci-lint
	go build ./...
	go vet ./...
	@scripts/with-tools.sh lint golangci-lint run ./...

pictures: ## Remake the pictures of the console in docs/images
	@WEIR_PICTURES="$(CURDIR)/docs/images" scripts/with-tools.sh browser go test -count=1 -run Demo ./tests/browser

synth: ## Write the stack's template to cdk.out
	@scripts/with-tools.sh cdk cdk synth --quiet --notices=false

bench: build ## Time weir beside its peers, for over an hour (FLAGS='-rows 2000000 -shapes mixed' takes minutes)
	@scripts/with-tools.sh postgres,mariadb go run ./scripts/bench -weir bin/weir $(FLAGS)

bench-aws: ## Count requests, transitions and function sizes on the emulator, in about 5 minutes
	@scripts/with-tools.sh postgres,aws go test -count=1 -timeout=1h ./tests/aws -run TestMeasure -measure 50 -v
