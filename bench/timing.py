"""Wall-clock timing."""

import time
from collections.abc import Callable
from typing import Any


def timed(call: Callable, *args: Any, **kwargs: Any) -> tuple[float, Any]:
    """The seconds that one call takes, and its result."""
    start = time.perf_counter()
    result = call(*args, **kwargs)
    return time.perf_counter() - start, result
