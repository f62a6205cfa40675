PYTHON ?= python3
DOCKER ?= docker
IMAGE ?= authorprof
VENV ?= .venv
BIN := $(VENV)/bin

# $(call require,NAME) is the value of NAME, quoted. Make stops if there is none.
require = "$(or $($1),$(error make $@ needs $1=..., see make help))"

.PHONY: help demo test lint models reproduce bench score image image-train image-test

help: ## List the targets. Each installs what it needs into .venv
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-12s %s\n", $$1, $$2}' Makefile

demo: $(VENV)/.runtime ## Predict the made-up authors in examples/, and score the run
	$(BIN)/authorprof predict -i examples/pan17 -o out/demo
	$(BIN)/authorprof evaluate -p out/demo -t examples/pan17

test: $(VENV)/.full ## Run the tests [ARGS=pytest's options]
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.full ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

models: $(VENV)/.recipes ## Rebuild model/: CORPORA=DIR
	$(BIN)/python -m recipes.models $(call require,CORPORA) $(ARGS)

reproduce: $(VENV)/.recipes ## Rerun the studies of docs/results.md: CORPORA=DIR
	$(BIN)/python -m recipes.reproduce $(call require,CORPORA) $(ARGS)

bench: $(VENV)/.full ## Time authorprof and the peer: CORPORA=DIR [ARGS=--help]
	@DOCKER="$(DOCKER)" $(BIN)/python -m benchmarks $(call require,CORPORA) $(ARGS)

score: $(VENV)/.runtime ## Run PAN's own scorer: RUN=DIR TRUTH=DIR JAR=FILE [EDITION=YEAR]
	$(BIN)/authorprof evaluate -p $(call require,RUN) -t $(call require,TRUTH) \
		--official $(call require,JAR) $(if $(EDITION),--edition $(EDITION)) $(ARGS)

image: ## Build the slim image [DOCKER=podman]
	$(DOCKER) build --network=host -t $(IMAGE) .

image-train: ## Build the image that has the extras: training, keywords, reports, Parquet and .xlsx
	$(DOCKER) build --network=host -t $(IMAGE)-train --target train .

image-test: image image-train $(VENV)/.runtime ## Check the images against the host [CORPORA=DIR]
	DOCKER="$(DOCKER)" IMAGE="$(IMAGE)" .ci/check-image $(BIN)/authorprof \
		$(if $(CORPORA),"$(CORPORA)/pan18" "$(CORPORA)/pan16/en")

$(VENV)/.runtime: pyproject.toml requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -c requirements.txt -e .
	$(BIN)/python -m compileall -q authorprof
	@touch $@

$(VENV)/.full: $(VENV)/.runtime
	$(BIN)/pip install --quiet -c requirements.txt -e ".[train,analysis,model2vec,report,tables,test,dev]"
	$(BIN)/python tools/install_gensim.py
	@touch $@

$(VENV)/.recipes: $(VENV)/.full
	$(BIN)/pip install --quiet -c requirements.txt -e ".[recipes]"
	@touch $@
