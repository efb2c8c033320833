BIN := .venv/bin
RECENT := -c 'import sys; sys.exit(sys.version_info < (3, 12))' 2>/dev/null
# The first Python of 3.12 or later on PATH. `make PYTHON=/path/to/python` names another.
PYTHON ?= $(shell for python in python3.12 python3.13 python3.14 python3 python; do \
	$$python $(RECENT) && echo $$python && break; done)

.PHONY: run test lint bench wheel pins venv

run: install-requirements $(BIN)/pathmc-workbench
	$(BIN)/python -m streamlit run app.py $(FLAGS)

# The browser tests are long and often wait, so they go first, on one worker more than two cores need.
test: install-requirements-dev
	$(BIN)/python -m pytest -n 3 --dist loadfile --no-loadscope-reorder $(FLAGS)

lint: install-requirements-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The peers get an environment of their own. FLAGS=--slow adds the case that takes Bambi minutes.
bench: install-requirements-dev
	@cmp -s benchmarks/peers.txt .benchmark-peers/peers.txt || { $(BIN)/python -m venv .benchmark-peers && \
		.benchmark-peers/bin/python -m pip install -r benchmarks/peers.txt && cp benchmarks/peers.txt .benchmark-peers/; }
	$(BIN)/python -m benchmarks.peers .benchmark-peers/bin/python $(FLAGS)

wheel: install-requirements-dev
	$(BIN)/python -m build

# Only this target needs uv. It keeps the present pins unless FLAGS=--upgrade.
UV ?= uv
COMPILE = $(UV) pip compile --quiet --universal --python-version 3.12 --no-annotate --custom-compile-command "make pins"
pins:
	$(COMPILE) $(FLAGS) pyproject.toml -o requirements.txt
	$(COMPILE) $(FLAGS) pyproject.toml --group dev -c requirements.txt -o requirements-dev.txt

venv:
	@$(BIN)/python $(RECENT) || { \
		test -n "$(PYTHON)" || { echo "PathMC Workbench needs Python 3.12 or later, and none is on PATH."; exit 1; }; \
		$(PYTHON) -m venv --clear .venv; }

$(BIN)/pathmc-workbench: | install-requirements
	$(BIN)/python -m pip install --no-deps --editable .

# The copy in .venv records what was installed, so that pip runs again only when the pins change.
install-%: venv
	@cmp -s $*.txt .venv/$*.txt || { $(BIN)/python -m pip install -r $*.txt && cp $*.txt .venv/; }
