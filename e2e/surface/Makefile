ROOT := $(abspath ../..)
PYTHON ?= $(ROOT)/.cache/venv/bin/python
export TENUTO_BIN ?= $(abspath $(or $(CARGO_TARGET_DIR),$(ROOT)/target))/debug/tenuto
export TENUTO_REWRITE_SURFACE := 1

# Rewrites every snapshot of the public surface: those here, and each SDK's.
.PHONY: rewrite
rewrite:
	$(MAKE) -C $(ROOT) $(ROOT)/.cache/venv/installed
	$(MAKE) -C $(ROOT)/bindings-python native
	$(MAKE) -C $(ROOT)/bindings-node build
	$(PYTHON) -m pytest --quiet .
	$(PYTHON) -m pytest --quiet $(ROOT)/bindings-python/tests/test_surface.py
	node --test $(ROOT)/bindings-node/test/surface.test.mjs
