# Needs Rust, a C compiler, openssl, Python 3.11 or later and Node 20 or later. Everything else goes under .cache/ and node_modules/.

TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
VENV := $(CURDIR)/.cache/venv
export PYTHON := $(VENV)/bin/python
export TENUTO_BIN := $(TARGET)/debug/tenuto
RELEASE := $(TARGET)/release/tenuto
DIST := $(TARGET)/dist/tenuto
BENCH := TENUTO_BIN=$(DIST) PYTHONPATH=e2e $(PYTHON) -m
PACKAGING := $(CURDIR)/.cache/packaging

.PHONY: test test-rust test-e2e test-python test-node lint simulate crash-test fault-test fuzz test-real-model
.PHONY: check-platforms bench bench-cluster bench-executables dist debug release browser postgres postgres-server
.NOTPARALLEL:

test: test-rust test-e2e test-python test-node

test-rust: postgres-server
	cargo test --workspace --locked

test-e2e: debug browser postgres-server $(VENV)/installed e2e/node/node_modules/.package-lock.json node_modules/.package-lock.json
	$(PYTHON) -m pytest --quiet --numprocesses 4 e2e
	npm --prefix e2e/node test

test-python: debug postgres-server $(VENV)/installed
	$(MAKE) -C bindings-python test

test-node: debug
	$(MAKE) -C bindings-node test

lint: $(VENV)/installed
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	RUSTFLAGS='--cfg fuzzing' cargo clippy --manifest-path fuzz/Cargo.toml --locked -- -D warnings
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(MAKE) -C bindings-python lint
	$(MAKE) -C bindings-node lint
	node_modules/.bin/tsc --project runtime/http/console

check-platforms:
	.ci/check-platforms

simulate:
	TENUTO_SCHEDULES=1000000 cargo test --profile dist --locked -p tenuto-engine --test simulation -- --nocapture

crash-test: release $(VENV)/installed e2e/node/node_modules/.package-lock.json
	TENUTO_BIN=$(RELEASE) TENUTO_KILLS=1000 TENUTO_REWIND_KILLS=500 TENUTO_MAIL=10000 $(PYTHON) -m pytest --capture=no --timeout=0 e2e/crash

fault-test: release postgres-server $(VENV)/installed
	TENUTO_BIN=$(RELEASE) TENUTO_FAULTS=200 $(PYTHON) -m pytest --capture=no e2e/cluster/test_faults.py

# The parsers are safe Rust, so they need no sanitizer, and so no nightly toolchain.
FUZZ_SECONDS ?= 600
fuzz:
	set -e; for target in $$(cargo fuzz list); do \
		mkdir -p fuzz/corpus/$$target; \
		cargo fuzz run --sanitizer none $$target fuzz/corpus/$$target fuzz/seeds/$$target -- \
			-dict=fuzz/dictionaries/$$target.dict -max_total_time=$(FUZZ_SECONDS) -timeout=10; \
	done

# A throwaway server, until Ctrl-C.
postgres: postgres-server $(VENV)/installed
	PYTHONPATH=e2e $(PYTHON) -m support.local_postgres

test-real-model: debug $(VENV)/installed
	e2e/real_model/run

bench: bench-executables browser $(VENV)/installed
	$(BENCH) bench.compare
	$(BENCH) bench.parked
	$(BENCH) bench.timers
	$(BENCH) bench.threads
	$(BENCH) bench.fronts
	$(BENCH) bench.long_session
	$(BENCH) bench.rewind
	$(BENCH) bench.growth
	$(BENCH) bench.load
	$(BENCH) bench.fairness
	$(BENCH) bench.usage
	$(BENCH) bench.console

bench-cluster: bench-executables postgres-server $(VENV)/installed
	$(BENCH) bench.cluster
	$(BENCH) bench.takeover
	$(BENCH) bench.usage --postgres
	$(MAKE) -C bindings-python native
	TENUTO_BIN=$(DIST) PYTHONPATH=e2e:bindings-python/python $(PYTHON) -m bench.hosts

# The runtime is built as the packages have it. It is named beside the load generator so that the two share dependencies.
bench-executables:
	python3 packaging/native.py
	cargo build --profile dist --locked -p tenuto -p tenuto-load --bin tenuto-load

dist: $(PACKAGING)/installed node_modules/.package-lock.json
	$(PACKAGING)/bin/python packaging/dist.py

# The whole workspace, so that the tests' build of every dependency is used again.
debug:
	cargo build --workspace --locked

release:
	cargo build --release --locked -p tenuto -p tenuto-load

# The system's Chromium where there is one, or where root can have it for the asking. Otherwise Playwright's own.
browser: $(VENV)/installed
	@if command -v chromium >/dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium >/dev/null; \
	else $(PYTHON) -m playwright install chromium; fi

# Debian's package would also make and start a server of its own, unless it is told not to.
postgres-server:
	@PATH="$$PATH:/usr/sbin:$$(ls -d /usr/lib/postgresql/*/bin 2>/dev/null | head -1)"; \
	if command -v initdb >/dev/null && command -v pgbouncer >/dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
		export DEBIAN_FRONTEND=noninteractive && apt-get update -qq && \
		apt-get install -qq --no-install-recommends postgresql-common >/dev/null && \
		echo 'create_main_cluster = false' >> /etc/postgresql-common/createcluster.conf && \
		apt-get install -qq --no-install-recommends postgresql pgbouncer >/dev/null; \
	else echo "The tests need PostgreSQL's server and PgBouncer. On Debian: sudo apt-get install postgresql pgbouncer" >&2; exit 1; fi

$(VENV)/installed: requirements-dev.txt
	python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

$(PACKAGING)/installed: packaging/requirements.txt
	python3 -m venv $(PACKAGING)
	$(PACKAGING)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

e2e/node/node_modules/.package-lock.json: e2e/node/package-lock.json
	npm --prefix e2e/node ci

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts
