ROOT := $(abspath ..)
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),$(ROOT)/target))
TENUTO_BIN ?= $(TARGET)/debug/tenuto
export TENUTO_BIN
INSTALLED := $(ROOT)/node_modules/.package-lock.json
BIN := $(ROOT)/node_modules/.bin

.PHONY: test lint bench build generate

test: build
	NODE_NO_WARNINGS=1 node --test --test-concurrency=2 --test-timeout=240000 --test-reporter=spec test/*.test.mjs

lint: $(INSTALLED)
	$(BIN)/tsc --noEmit
	cd $(ROOT) && $(BIN)/eslint --max-warnings=0

# Packing leaves what it packed in lib/.
bench:
	$(MAKE) -C $(ROOT) dist
	npm --prefix $(ROOT)/e2e/node ci
	TENUTO_BIN= node $(ROOT)/e2e/bench/sdk_node.mjs

build: $(INSTALLED)
	node scripts/build.mjs

generate:
	node scripts/generate.mjs $(TENUTO_BIN)

$(INSTALLED): $(ROOT)/package-lock.json
	cd $(ROOT) && npm ci --ignore-scripts --no-audit --no-fund
