import builtins
import pickle
import sys

from components.base.lazy import lazy_imports


def test_nothing_is_imported_until_it_is_used(tmp_path, monkeypatch):
    (tmp_path / "slow_module.py").write_text("def double(n): return 2 * n")
    monkeypatch.syspath_prepend(tmp_path)
    usual = builtins.__import__
    with lazy_imports():
        import slow_module
        from slow_module import double
    copy = pickle.loads(pickle.dumps(double))
    assert "slow_module" not in sys.modules and builtins.__import__ is usual
    assert double(2) == copy(2) == slow_module.double(2) == 4
