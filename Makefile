# Every target sets up what it needs, in .venv.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
PACKAGES := bxcore bxctl supervisor workers
MYPY := ../bin/mypy --config-file "$(CURDIR)/pyproject.toml" $(PACKAGES:%=-p boxmaker.%)

# The service starts several processes, and each would compile its modules again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo run test test-lowest lint types e2e soak bench clean

demo: $(READY)
	@$(BIN)/python examples/demo.py

run: $(READY)
	$(BIN)/memoryd

# Three at once also suits two cores: the tests spend much of their time waiting for processes.
test: lint types
	$(BIN)/pytest -n 3 --dist worksteal

# The same tests on the oldest dependencies that pyproject.toml allows.
test-lowest: $(READY)
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --seed --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install --quiet --python .venv-lowest --resolution lowest-direct -e '.[semantic]' \
		$$(grep -E '^(build|hypothesis|psutil|pytest|setuptools)' requirements-dev.txt)
	.venv-lowest/bin/pytest -n 3 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

types: $(READY)
	cd $(VENV)/links && $(MYPY) --platform linux
	cd $(VENV)/links && $(MYPY) --platform darwin --cache-dir .mypy_cache_darwin

# The real agent hosts, which it installs, and a real browser.
e2e: $(READY)
	$(BIN)/pytest -n 2 --dist loadgroup tests/e2e

soak: $(READY)
	SOAK=1 $(BIN)/pytest -n 2 --dist worksteal tests/faults

bench: $(READY)
	@$(BIN)/python -m benchmarks $(if $(LOCOMO),--locomo "$(LOCOMO)") $(if $(BEAM),--beam "$(BEAM)") \
		$(if $(WORK),--work "$(WORK)")

clean:
	rm -rf $(VENV) .venv-* build *.egg-info

# Editors and mypy cannot follow setuptools' mapping of folders to packages, so they are given links.
$(READY): pyproject.toml requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	@echo "setting up $(VENV); this takes a minute, once"
	@$(PYTHON) -m venv $(VENV)
	@$(BIN)/pip install --quiet --disable-pip-version-check -r requirements-dev.txt -e '.[semantic]'
	@mkdir -p $(VENV)/links/boxmaker
	@for folder in $(PACKAGES) config docs; do ln -sfn "$(CURDIR)/$$folder" $(VENV)/links/boxmaker/$$folder; done
	@echo "$(CURDIR)/$(VENV)/links" > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/boxmaker-links.pth"
	@touch $@
