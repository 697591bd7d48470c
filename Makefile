PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo test benchmarks lint tree chromium

demo: $(INSTALLED)
	$(BIN)/affordmap demo

test: lint chromium
	$(BIN)/pytest -n 2 --dist worksteal

benchmarks: $(INSTALLED)
	$(BIN)/python -m benchmarks

# The labelling page is tested in a real browser.
chromium:
	@command -v chromium >/dev/null || { \
		$(AS_ROOT) apt-get update -qq && \
		$(AS_ROOT) env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium >/dev/null; \
	} || { echo "The tests need Chromium: install it, and put it on PATH as chromium." >&2; exit 1; }

lint: $(INSTALLED) tree
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=build/tree $(BIN)/lint-imports

# mypy and import-linter read folders, not the install: give them the package as it is installed.
tree:
	@mkdir -p build/tree/affordmap
	@find build/tree/affordmap -xtype l -delete 2>/dev/null || true
	@ln -sf $(abspath $(wildcard src/affordmap/*) instrument games labeler model) build/tree/affordmap

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[model,dev]'
	touch $@
