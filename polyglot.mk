# The API reference, and the tests that need more than Python. The Makefile includes this last.
GRPCURL := github.com/fullstorydev/grpcurl/cmd/grpcurl@v1.9.4

.PHONY: test-polyglot api-reference check-api-reference build/api.md

# The lint tools include buf, which generates the Go stubs.
test-polyglot: .venv/.lint postgres .tools/bin/ghz .tools/bin/grpcurl
	PATH="$(CURDIR)/.tools/bin:$(CURDIR)/$(BIN):$$PATH" TURNKEEP_TEST_POLYGLOT=1 \
	  $(BIN)/python -m pytest tests/polyglot $(ARGS)

protos: api-reference
lint: check-api-reference

api-reference: build/api.md
	cp $< docs/api.md

check-api-reference: build/api.md
	@diff docs/api.md $< || { echo 'docs/api.md is out of date: run `make protos`.'; exit 1; }

build/api.md: .venv/.run .tools/protoc/.ready
	@mkdir -p build
	$(PROTOC) --include_source_info --descriptor_set_out=build/api.binpb protos/turnkeep/v1/*.proto
	$(BIN)/python scripts/generate_api_reference.py build/api.binpb > $@

.tools/bin/grpcurl:
	GOBIN="$(CURDIR)/.tools/bin" go install $(GRPCURL)
