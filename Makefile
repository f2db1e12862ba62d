# Each target installs what it needs first. Python 3.11 or newer and make are enough to begin.
PYTHON ?= python3
BIN := .venv/bin
PROTOC := .tools/protoc/bin/python -m grpc_tools.protoc --proto_path=protos
# Each process has its own cluster and servers. The tests mostly wait, so this suits two cores as well.
PYTEST_IN_PARALLEL := $(BIN)/python -m pytest --numprocesses 3 --dist loadfile
GHZ := github.com/bojand/ghz/cmd/ghz@v0.121.0
# Generated code refuses a runtime older than its generator, so this is the oldest grpcio that is supported.
GRPCIO_TOOLS := grpcio-tools==1.71.0

.PHONY: help run test test-replay test-pooled test-integrations test-mutations soak sample-database lint protos bench check-install postgres

help:
	@echo 'make run            start the server            ARGS="--workers 2"'
	@echo 'make test           run the tests               ARGS="-k forget"'
	@echo 'make test-replay    replay the public data in TURNKEEP_TEST_DATA'
	@echo 'make test-pooled    run the API tests through PgBouncer'
	@echo 'make test-polyglot  run the Go, TypeScript and Java examples, grpcurl and ghz (needs Go, Node.js and Maven)'
	@echo 'make test-integrations  run the agent frameworks and the example backend against a server'
	@echo 'make test-mutations remove each safety mechanism from a copy, and see a test fail'
	@echo 'make soak           check 100,000 operations under 63 faults'
	@echo 'make sample-database  store a database of this release, for later ones to open'
	@echo 'make lint           check style, types, imports, protos and generated code'
	@echo 'make protos         generate the stubs and the sync client'
	@echo 'make bench          measure the server (needs Go)   BENCH="--help"'
	@echo 'make check-install  install the last commit in three ways, and use each'

run: .venv/.run $(if $(TURNKEEP_DATABASE_URL),,postgres)
	@exec $(BIN)/python -m turnkeep_server serve $(ARGS)

test: .venv/.test postgres
	$(PYTEST_IN_PARALLEL) --ignore=tests/integrations --ignore=tests/api/test_replay.py $(ARGS)
	@echo 'Left out: the Go, TypeScript and Java examples, grpcurl and ghz (make test-polyglot),'
	@echo 'the agent frameworks and the example backend (make test-integrations),'
	@echo 'and the long replays of public data (make test-replay).'

test-replay: .venv/.test postgres
	$(BIN)/python -m pytest tests/api/test_replay.py $(ARGS)

test-pooled: .venv/.test postgres
	$(PYTEST_IN_PARALLEL) --pooled tests/api $(ARGS)

test-integrations: .venv/.integrations postgres
	$(BIN)/python -m pytest tests/integrations $(ARGS)

test-mutations: .venv/.test postgres
	$(BIN)/python -m pytest tests/robustness/mutations.py $(ARGS)

soak: .venv/.test postgres
	$(BIN)/python -m pytest tests/robustness/soak.py -s $(ARGS)

sample-database: .venv/.test postgres
	$(BIN)/python -m tests.samples

lint: .venv/.lint .venv/.integrations .tools/protoc/.ready
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/python -m mypy
	$(BIN)/python -m mypy examples/chat_backend/app.py
	$(BIN)/lint-imports --no-logo
	$(BIN)/buf lint
	@rm -rf build/generated && mkdir -p build/generated/turnkeep/_sync
	$(call generate,build/generated)
	@for part in v1 _sync; do \
	  diff -r -x __pycache__ -x __init__.py client/turnkeep/$$part build/generated/turnkeep/$$part \
	  || { echo 'Generated code is out of date: run `make protos`.'; exit 1; }; \
	done

protos: .venv/.test .tools/protoc/.ready
	$(call generate,client)

bench: .venv/.test postgres .tools/bin/ghz
	PATH="$(CURDIR)/.tools/bin:$$PATH" $(BIN)/python -m tests.load $(BENCH)

check-install: .venv/.run postgres
	$(BIN)/python scripts/check_install.py

define generate
$(PROTOC) --python_out=$(1) --pyi_out=$(1) protos/turnkeep/v1/*.proto
$(PROTOC) --grpc_python_out=$(1) protos/turnkeep/v1/memory_service.proto
$(BIN)/python client/generate_sync.py $(1)/turnkeep/_sync
endef

postgres: .venv/.run
	@$(BIN)/python scripts/install_postgres.py

.venv/.run: pyproject.toml
	@sh scripts/make_venv.sh $(PYTHON) .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.test: .venv/.run
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[test]'
	@touch $@

.venv/.lint: .venv/.test
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[lint,embeddings]'
	@touch $@

.venv/.integrations: .venv/.test examples/chat_backend/requirements.txt
	$(BIN)/python -m pip install --quiet --disable-pip-version-check \
	  --editable '.[langchain,openai-agents,pydantic-ai]' -r examples/chat_backend/requirements.txt
	@touch $@

# Apart from .venv, because it holds protobuf back to its own version.
.tools/protoc/.ready: Makefile
	@sh scripts/make_venv.sh $(PYTHON) .tools/protoc
	.tools/protoc/bin/python -m pip install --quiet --disable-pip-version-check $(GRPCIO_TOOLS)
	@touch $@

.tools/bin/ghz:
	@command -v go >/dev/null || { echo 'The load generator, ghz, is built with Go. Install Go first.'; exit 1; }
	GOBIN="$(CURDIR)/.tools/bin" go install $(GHZ)

include polyglot.mk
