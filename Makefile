PYTHON ?= python3
BIN := .venv/bin
SOURCES := pyproject.toml setup.py $(shell find api reference backends conformance explain timing reports frontends -type f -not -name '*.pyc' -not -name '*.so')

.PHONY: report test test-full test-libraries clean

report: .venv/installed
	$(BIN)/resizecheck run builtin --out resizecheck-out

test: .venv/tools
	$(BIN)/tox run-parallel --parallel-no-spinner --parallel-live

test-full: .venv/tools
	$(BIN)/tox -e check -- -m full
	$(BIN)/tox -e asan,clang

test-libraries: .venv/tools
	$(BIN)/tox -m libraries releases

.venv/tools:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1" "tox>=4.22"
	touch $@

.venv/installed: .venv/tools $(SOURCES)
	$(BIN)/python -m pip install --quiet --group libraries .
	touch $@

clean:
	rm -rf .venv .tox build resizecheck-out
