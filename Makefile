PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint tree

demo: $(INSTALLED)
	$(BIN)/affordmap demo

test: lint
	$(BIN)/pytest -n 2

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
