import importlib.metadata

import pytest

from mannerly.errors import MissingExtra
from mannerly.extras import needs


def advice(extra):
    with pytest.raises(MissingExtra) as raised, needs(extra, "This"):
        raise ModuleNotFoundError(name="absent")
    return str(raised.value)


def test_the_command_names_the_extras_packages_so_it_works_in_any_folder():
    assert 'Run: pip install "pyarrow>=' in advice("parquet")
    assert all(f'"{name}>=' in advice("corpus") for name in ("pyarrow", "rensa", "py3langid"))
    assert "mannerly[" not in advice("corpus")


def test_a_checkout_that_is_not_installed_names_its_own_folder(monkeypatch):
    def unknown(name):
        raise importlib.metadata.PackageNotFoundError(name)

    monkeypatch.setattr(importlib.metadata, "requires", unknown)
    assert advice("sign").endswith('pip install ".[sign]"')
