"""Getting a user's own method to where it runs."""

from types import ModuleType

from components.base.lazy import lazy_imports
from components.methods.registry import find_method
from infra.ray.runtime import send_by_value

with lazy_imports():
    from components.methods.user_code import local_modules


def user_modules(method: str) -> dict[str, ModuleType]:
    """Returns the modules of a method that is not installed, by their files' relative paths."""
    found = find_method(method).model
    return {} if isinstance(found, str) else local_modules(found)


def share_user_code(method: str) -> None:
    """Has Ray send the method's code along with whatever refers to its class."""
    send_by_value(user_modules(method).values())
