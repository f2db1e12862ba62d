"""The messages and stubs of `turnkeep.v1`, generated from the protos."""
