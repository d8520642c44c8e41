ROOT := $(abspath ..)
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),$(ROOT)/target))
PYTHON ?= $(ROOT)/.cache/venv/bin/python
TENUTO_BIN ?= $(TARGET)/debug/tenuto
export TENUTO_BIN

.PHONY: test lint dist native generate

test: native
	$(PYTHON) -m pytest -n 2

lint:
	$(PYTHON) -m mypy

dist:
	$(PYTHON) -m pip wheel --no-deps --wheel-dir $(ROOT)/dist .

# `install` replaces the file, where `cp` would write into a library that a running process has mapped.
native:
	PYO3_BUILD_EXTENSION_MODULE=1 cargo build --locked -p tenuto-python
	install $(TARGET)/debug/libtenuto_python.so python/tenuto/_native.abi3.so

generate:
	$(PYTHON) tools/generate.py
