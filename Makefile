# Works with GNU Make 3.81. Options reach the recipes through the environment, so that
# spaces and quotes in them survive.

# The options of each target. Make would pass over any other in silence, and run the defaults.
TRAINING := JOBS SCHEDULER RESUME
reproduce-large.takes := SEED SET OUT DATA_DIR $(TRAINING)
reproduce.takes := N $(reproduce-large.takes)
quick.takes := $(reproduce.takes)
section.takes := $(reproduce.takes)
figures.takes := N OUT JOBS REFACTORED
analyze.takes := CSV TARGET TASK DROP GROUP FOLDS SEED SET OUT $(TRAINING)
predict.takes := RUN CSV OUT SET
verify.takes := N SEED OUT DATA_DIR $(TRAINING)
other-seeds.takes := SEEDS N $(TRAINING)
site.takes := OUT
bench.takes := BENCH

TAKEN := $(foreach goal,$(MAKECMDGOALS),$($(goal).takes)) PYTHON
GIVEN := $(foreach name,$(.VARIABLES),$(if $(filter command line,$(origin $(name))),$(name)))
STRAY := $(firstword $(filter-out $(TAKEN) VENV,$(GIVEN)))
ifneq ($(STRAY),)
STEM := $(patsubst %S,%,$(shell echo '$(STRAY)' | tr a-z A-Z))
MEANT := $(or $(filter $(STEM) $(STEM)S,$(TAKEN)),$(if $(filter SET,$(TAKEN)),SET="$(STRAY)=$(value $(STRAY))"))
$(error `make $(MAKECMDGOALS)` does not take $(STRAY).$(if $(MEANT), Did you mean $(MEANT)?) It takes $(strip $(TAKEN)))
endif
# A make that a recipe starts has options of its own.
MAKEOVERRIDES :=

# A default comes first, since `export` defines a name as empty.
SEEDS ?= 1 2 3
TYPED := N SEED SEEDS SET JOBS SCHEDULER OUT DATA_DIR PYTHON RUN CSV TARGET TASK DROP GROUP FOLDS
# Take them as typed, or make would expand the $ of "Price ($)".
$(foreach name,$(TYPED),$(if $(filter command line,$(origin $(name))),$(eval override $(name) := $$(value $(name)))))
export $(TYPED)
# What runs is .venv, and nothing else. Set-up compiles nothing, so Python must keep what it compiles.
unexport PYTHONPATH PYTHONHOME PYTHONDONTWRITEBYTECODE

VENV := .venv/bin/python -m
option = $(if $(value $(1)),--$(2)="$$$(1)")
WORKERS = $(call option,JOBS,jobs) $(call option,SCHEDULER,scheduler) \
	$(if $(filter-out 0 no false,$(RESUME)),--resume)
CHANGES = $(call option,SEED,seed) $(call option,SET,set) $(WORKERS) $(call option,OUT,out)
DRAWING = $(call option,OUT,out) $(call option,JOBS,jobs) $(if $(filter-out 0 no false,$(REFACTORED)),--refactored)
OPTIONS = $(CHANGES) $(call option,DATA_DIR,data-dir)
# Only if it was typed, since some shells set a variable of that name.
GROUPING = $(if $(filter override,$(origin GROUP)),--group="$$GROUP")
# study_cost redraws the pages, which state what section_times measured, so it comes after that.
BENCH ?= fit_speed kernel_speed second_copies estimator_speed reader_speed svm_solvers section_times study_cost other_settings recipe development_tables interval_coverage

.PHONY: help setup reproduce reproduce-large figures quick section analyze predict sections verify other-seeds site docs lab test bench lock

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-16s %s\n", $$1, $$2}' Makefile
	@echo
	@echo '  Options: N=07  SEED=3  SET="n_train=300 epochs=50"  JOBS=4  OUT=folder  PYTHON=python3.12'
	@echo '           RESUME=1  REFACTORED=1  SCHEDULER=tcp://host:8786  DATA_DIR=folder'
	@echo '           For analyze: TASK=regression  DROP=id,notes  GROUP=patient  FOLDS=random'

reproduce: setup ## run the study and rewrite the published outputs (with SEED or SET: into runs/)
	@exec $(VENV) skm_study reproduce $(call option,N,only) $(OPTIONS)

reproduce-large: setup ## the same for section 15, full MNIST and Omniglot, which the others leave out
	@exec $(VENV) skm_study reproduce-large $(OPTIONS)

figures: setup ## redraw the figures, verdicts and pages from the stored tables, without training
	@exec $(VENV) skm_study figures $(call option,N,only) $(DRAWING)

quick: setup ## the whole study at toy size, into runs/quick/
	@exec $(VENV) skm_study reproduce --quick $(call option,N,only) $(OPTIONS)

section: setup ## run section N, into a folder under runs/
	@exec $(VENV) skm_study section $(OPTIONS) -- "$$N"

analyze: setup ## compare the SKM with other models on your own table: CSV=file TARGET=column
	@exec $(VENV) skm_study analyze $(CHANGES) $(call option,TASK,task) $(call option,DROP,drop) \
		$(call option,FOLDS,folds) $(GROUPING) -- "$$CSV" "$$TARGET"

predict: setup ## predict new rows with the model that analyze kept: RUN=folder CSV=file
	@exec $(VENV) skm_study predict $(call option,OUT,out) $(call option,SET,set) -- "$$RUN" "$$CSV"

sections: setup ## list the sections, with their parameters and defaults
	@$(VENV) skm_study sections

verify: setup ## rerun aside (or only section N), and compare with the published claims
	@exec $(VENV) skm_study verify $(call option,N,only) $(OPTIONS)

other-seeds: setup ## run from the base seeds in SEEDS, and record which verdicts held
	@exec $(VENV) skm_study other-seeds $(call option,N,only) $(WORKERS) $(SEEDS)

site: setup ## build site/ from the rendered notebooks, without training
	@$(VENV) skm_study site $(call option,OUT,out)

docs: setup ## rewrite the numbers in the README and the docs from results/
	@$(VENV) skm_study docs

lab: setup ## open the notebooks in JupyterLab
	@JUPYTER_PREFER_ENV_PATH=1 exec $(VENV) jupyterlab --preferred-dir=notebooks

test: setup ## lint, types, unit tests, and every notebook at toy size
	$(VENV) ruff check .
	$(VENV) ruff format --check .
	$(VENV) mypy & types=$$!; $(VENV) pytest -n 2 --dist loadfile --no-loadscope-reorder && wait $$types

bench: setup ## measure speed and memory beside the peers (or only BENCH=fit_speed); needs an idle machine
	$(VENV) pip install --no-user --quiet --disable-pip-version-check --no-build-isolation -e ".[bench]"
	set -e; for name in $(BENCH); do .venv/bin/python benchmarks/$$name.py; done

setup: ## create .venv from the lock; the other targets do this when needed
	@sh scripts/setup.sh

lock: ## update requirements.txt from pyproject.toml (needs uv)
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--fork-strategy fewest --generate-hashes --no-header --quiet -o requirements.txt
