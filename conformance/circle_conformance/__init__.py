"""The conformance suite: checks any Circle runtime against the reference interpreter."""
