PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint install

demo: install
	rm -rf waybill-demo
	$(BIN)/waybill demo --home waybill-demo

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/sqlfluff lint --processes 0 dbt_project platform

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[test,lint]'
	touch $@
