"""The .proto files and their generated stubs. `make protos` regenerates them."""
