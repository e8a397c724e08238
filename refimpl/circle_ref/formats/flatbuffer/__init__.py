"""The FlatBuffers encoding, driven by descriptions of tables. Nothing here knows about models."""
