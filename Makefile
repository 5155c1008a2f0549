# uv installs the lock file. Where it is missing, it is first installed into .tools/.
UV := $(or $(shell command -v uv),.tools/bin/uv)

.PHONY: install demo test lint

install: | $(UV)
	$(UV) sync --locked

demo: install
	.venv/bin/reelcap demo

test: install
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv
