"""Methods that run on a snapshot of a forecaster, so that no call sees another half done.

A snapshot shares the attributes' values, so a fitted part must be replaced, never changed in place.
"""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any
from weakref import WeakValueDictionary

Method = Callable[..., Any]

# A lock cannot be copied or pickled, so it lives outside its forecaster, and only while in use.
_locks: WeakValueDictionary[int, Any] = WeakValueDictionary()
_registry = threading.Lock()


def snapshot[T](original: T) -> T:
    """Return a shallow copy, without the round trip through the saved state of ``copy.copy``."""
    copy = object.__new__(type(original))
    copy.__dict__ = original.__dict__.copy()
    return copy


def all_or_nothing(method: Method) -> Method:
    """Run one such method at a time, and publish its changes at once, only if it returns."""

    @wraps(method)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        with _registry:
            lock = _locks.setdefault(id(self), threading.RLock())
        with lock:
            draft = snapshot(self)
            before = draft.__dict__.copy()
            result = method(draft, *args, **kwargs)
            after = draft.__dict__
            self.__dict__.update({k: v for k, v in after.items() if before.get(k, draft) is not v})
        return self if result is draft else result

    return guarded
