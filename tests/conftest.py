import pytest


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    """The test's working folder."""
    monkeypatch.chdir(tmp_path)
