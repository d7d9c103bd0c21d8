# Each target sets up .venv as far as it needs to. `make help` lists them.

PYTHON ?= python3
VENV ?= .venv
TORCH ?= torch
OUT ?= out
RAW ?= corpora/raw
CORPUS ?= corpora/starter
# These need `make encoder` and take over an hour, so they run only if BENCHMARKS= names them.
ENCODER_BENCHMARKS := encoder fine_tuning overview
BENCHMARKS ?= $(filter-out common peer_% reproduce% $(ENCODER_BENCHMARKS),$(basename $(notdir $(wildcard benchmarks/*.py))))

BIN := $(VENV)/bin
DEMO := Ilse Varnok, who leads Kestrel Works, flew from Nairobi to Lisbon to meet Brazilian investors.

.PHONY: help demo install encoder test lint mine sweep bench reproduce clean
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-10s %s\n", $$1, $$2}' Makefile

demo: $(VENV)/.core ## Tag a sentence with the starter model, and show why
	$(BIN)/mbner tag --to text --text "$(DEMO)"
	$(BIN)/mbner explain --text "She flew to Lisbon."

install: $(VENV)/.all ## Install mbner into .venv, with all extras but the encoder
	@echo "Installed. Run $(BIN)/mbner, or first: . $(BIN)/activate"

encoder: $(VENV)/.all ## Add the encoder extra, with PyTorch as TORCH= specifies it
	$(BIN)/pip install --quiet --disable-pip-version-check '$(TORCH)' --editable '.[encoder]'

test: $(VENV)/.all ## Run the tests
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(VENV)/.all ## Check style, types and import layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

mine: $(VENV)/.core ## Mine RAW=, by default a small news sample, into out/mined
	$(BIN)/mbner mine $(RAW) -o $(OUT)/mined $(ARGS)

sweep: $(VENV)/.core ## Sweep k and the metric of classic on CORPUS=, into out/sweep
	$(BIN)/mbner sweep $(CORPUS) --system classic -k 1,3,5,7,11 --metric overlap,mvdm \
		--votes majority,inverse_distance \
		$(if $(DEV),--dev $(DEV)) -o $(OUT)/sweep $(ARGS)

bench: $(VENV)/.all ## Time mbner beside its peers, or only BENCHMARKS= (needs MBNER_DATA)
	set -e; for name in $(BENCHMARKS); do $(BIN)/python benchmarks/$$name.py; done

reproduce: $(VENV)/.all ## Run the experiments of the two papers (needs MBNER_DATA)
	set -e; for script in benchmarks/reproduce*.py; do $(BIN)/python $$script; done

clean: ## Remove caches and build products; .venv and out/ stay
	rm -rf build dist .hypothesis .mypy_cache .pytest_cache .ruff_cache
	find mbner tests benchmarks -name __pycache__ -prune -exec rm -rf {} +

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("mbner needs Python 3.11 or newer. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.all: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[cluster,documents,ensemble,server,spacy,dev]'
	@touch $(VENV)/.core $@
