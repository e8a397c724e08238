"""Frozen results of the conformance cases, in a JSON Lines file for each operator. The files are the interface."""
