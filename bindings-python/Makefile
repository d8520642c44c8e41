ROOT := $(abspath ..)
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),$(ROOT)/target))
PYTHON ?= $(ROOT)/.cache/venv/bin/python
TENUTO_BIN ?= $(TARGET)/debug/tenuto
INSTALLED := $(ROOT)/.cache/wheel
export TENUTO_BIN

.PHONY: test lint bench native generate

test: native
	$(PYTHON) -m pytest --quiet --numprocesses 3

lint:
	$(PYTHON) -m mypy

bench:
	$(MAKE) -C $(ROOT) dist
	$(PYTHON) -m pip install --quiet --upgrade --no-index --find-links $(ROOT)/dist --target $(INSTALLED) tenuto
	TENUTO_BIN= PYTHONPATH=$(INSTALLED):$(ROOT)/e2e $(PYTHON) -m bench.sdk_python

# The whole workspace, so that the runtime is built too and shares every dependency.
# `install` replaces the file, where `cp` would write into a library that a running process has mapped.
native:
	cargo build --locked --workspace
	install $(TARGET)/debug/libtenuto_python.so python/tenuto/_native.abi3.so

generate: native
	$(PYTHON) tools/generate.py
