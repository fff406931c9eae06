PYTHON ?= python3
BIN := .venv/bin
LINT_HOME := .venv/lint-home

.PHONY: demo test test-slow test-long test-trino test-bigquery lint lint-python lint-models install

demo: install
	rm -rf waybill-demo
	$(BIN)/waybill demo --home waybill-demo

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal

test-slow: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadscope -m 'slow and not long and not trino and not bigquery'

test-long: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadscope -m long

test-trino: install
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[trino]'
	$(BIN)/pytest -m trino

# Its pyarrow slows every later import of pandas.
test-bigquery: install
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[bigquery,test-bigquery]'
	$(BIN)/pytest -m bigquery

# Two halves, for `make --jobs`.
lint: lint-python lint-models

lint-python: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/sqlfluff lint --templater placeholder $(addprefix platform/waybill/,warehouse trials/bench/sql)

# They are linted as dbt compiles them, which takes a warehouse that has had a run.
lint-models: install
	rm -rf $(LINT_HOME) && $(BIN)/waybill init --home $(LINT_HOME) > /dev/null && $(BIN)/waybill run --home $(LINT_HOME)
	WAYBILL_WAREHOUSE=$(abspath $(LINT_HOME))/private/warehouse.duckdb \
		$(BIN)/sqlfluff lint --processes 0 --templater dbt $(addprefix dbt_project/,models snapshots tests)

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[test,lint]'
	$(BIN)/python -m compileall -q platform
	touch $@
