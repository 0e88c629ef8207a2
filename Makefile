LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0
FUZZTIME ?= 20s
BENCH ?= .

.PHONY: build check lint test stores browser generate fixtures release fuzz bench

build: ## Build ./onceward
	CGO_ENABLED=0 go build -trimpath -o onceward ./cmd/onceward

check: lint test ## Everything that CI runs

lint:
	go vet ./...
	$(LINT) run ./...

# The tests also fail if a generated file is out of date.
test: stores browser
	ONCEWARD_TEST_STORES=required ONCEWARD_TEST_BROWSER=required go test -race -vet=off -timeout 9m -tags stripe ./...

stores: ## Install the database servers that the tests start, if they are missing
	scripts/install-stores.sh

browser: ## Install the browser that the console's tests drive, if it is missing
	scripts/install-browser.sh

generate: ## Rewrite the generated files
	scripts/generate-codec.sh
	go test ./internal/builtin ./internal/api -run Current -update

fixtures: stores ## Save a ledger in each current format that has none
	ONCEWARD_TEST_STORES=required go test ./internal/fixtures -count 1 -run TestWrite -write

release: ## Build the archives and Debian packages in dist/, as a snapshot unless this commit is tagged
	goreleaser release --clean $$(git describe --tags --exact-match >/dev/null 2>&1 || echo --snapshot)

bench: stores ## Time the real binary through every door, on each store. BENCH=Jobs/file/sqlite picks a part
	go test ./cmd/onceward -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 30m

fuzz: ## Run every fuzz target for FUZZTIME
	@for package in $$(go list ./...); do \
		for target in $$(go test $$package -list '^Fuzz' | grep '^Fuzz'); do \
			go test $$package -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) || exit 1; \
		done; \
	done
