PYTHON ?= python3
BIN := .venv/bin
FOLDERS := cli core export protos report review serve train
# Stubs demand a protobuf at least as new as their generator's, so the oldest supported one is used.
GRPCIO_TOOLS := grpcio-tools==1.71.2
PROTOC := .venv/protoc/bin/python -m grpc_tools.protoc -I dcspc/protos=protos

.PHONY: demo test lint types check-protos protos

demo: .venv/train-installed
	$(BIN)/dcspc demo

# The tests' networks are too small to share among threads, so the files run side by side.
test: lint types check-protos
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy cannot follow an editable install, so it gets the package's layout as links.
types: .venv/dev-installed
	mkdir -p .mypy/dcspc
	for folder in $(FOLDERS); do ln -sfn ../../$$folder .mypy/dcspc/$$folder; done
	MYPYPATH=.mypy $(BIN)/mypy -p dcspc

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

.venv/train-installed: .venv/created pyproject.toml constraints.txt
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[train]"
	touch $@

.venv/dev-installed: .venv/train-installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[train,ray]" --group dev
	touch $@

# The generator needs an older protobuf than onnx allows, so it has an environment of its own.
.venv/protoc/installed: | .venv/created
	$(PYTHON) -m venv .venv/protoc
	.venv/protoc/bin/python -m pip install --quiet $(GRPCIO_TOOLS)
	touch $@
