import pytest


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PASSLAB_CACHE", str(tmp_path / "a cache"))
    monkeypatch.delenv("PASSLAB_OCAML", raising=False)
    return tmp_path / "a cache"
