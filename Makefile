PYTHON ?= python3
BIN := .venv/bin
FOLDERS := cli core export protos report review serve train
# Stubs demand a protobuf at least as new as their generator's, so the oldest supported one is used.
GRPCIO_TOOLS := grpcio-tools==1.75.1
PROTOC := .venv/protoc/bin/python -m grpc_tools.protoc -I dcspc/protos=protos

PAGE := review/app/page

.PHONY: demo test pytest lint types check-protos protos check-page page

demo: .venv/train-installed
	$(BIN)/dcspc demo

# The type checkers take the time that the tests spend waiting.
test: lint check-protos check-page
	$(MAKE) --jobs 2 types pytest

# The tests' networks are too small to share among threads, so the files run side by side.
# Many start processes, which would each compile the source where Python writes no bytecode.
pytest: .venv/dev-installed
	$(BIN)/python -m compileall -q -x node_modules $(FOLDERS)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/dev-installed $(PAGE)/node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd $(PAGE) && npx biome ci --error-on-warnings

# mypy cannot follow an editable install, so it gets the package's layout as links.
types: .venv/dev-installed $(PAGE)/node_modules/installed
	mkdir -p .mypy/dcspc
	for folder in $(FOLDERS); do ln -sfn ../../$$folder .mypy/dcspc/$$folder; done
	MYPYPATH=.mypy nice $(BIN)/mypy -p dcspc --exclude /page/
	cd $(PAGE) && npx tsc

# The built page is committed, so that an install needs no Node.
page: $(PAGE)/node_modules/installed
	cd $(PAGE) && node build.js ../static

check-page: $(PAGE)/node_modules/installed
	cd $(PAGE) && node build.js $(CURDIR)/build/page
	diff -rq build/page review/app/static || { echo "Run: make page"; exit 1; }

$(PAGE)/node_modules/installed: $(PAGE)/package-lock.json
	cd $(PAGE) && npm ci --ignore-scripts --no-audit --no-fund
	touch $@

protos: build/stubs
	cp build/stubs/dcspc/protos/* protos/

check-protos: build/stubs
	for stub in build/stubs/dcspc/protos/*; do \
		cmp $$stub protos/$$(basename $$stub) || { echo "Run: make protos"; exit 1; }; \
	done

build/stubs: protos/*.proto .venv/protoc/installed
	rm -rf $@ && mkdir -p $@
	$(PROTOC) --python_out=$@ --pyi_out=$@ protos/*.proto
	$(PROTOC) --grpc_python_out=$@ protos/labeler.proto

.venv/created:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade pip
	touch $@

.venv/train-installed: .venv/created pyproject.toml
	$(BIN)/python -m pip install --quiet --editable ".[train]"
	touch $@

.venv/dev-installed: .venv/train-installed
	$(BIN)/python -m pip install --quiet --editable ".[train,ray]" --group dev
	touch $@

# The generator needs an older protobuf than onnx allows, so it has an environment of its own.
.venv/protoc/installed: | .venv/created
	$(PYTHON) -m venv .venv/protoc
	.venv/protoc/bin/python -m pip install --quiet $(GRPCIO_TOOLS)
	touch $@
