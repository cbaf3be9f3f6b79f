"""Two improvements to Numba's disk cache. They reach into its private parts, so each gives way if those change."""

from contextlib import suppress
from typing import Any

import numba

_NEWEST_TRIED = (0, 68)


def improve_cache(dispatcher: Any) -> None:
    """Make a kernel's cache survive a damaged file and a full disk, and load it sooner."""
    with suppress(Exception):
        cache = dispatcher._cache
        load, save = cache.load_overload, cache.save_overload

        def load_overload(*arguments: Any, **keywords: Any) -> Any:
            if numba.version_info.short <= _NEWEST_TRIED:  # on another, code that is loaded early might crash
                with suppress(Exception):
                    signature, context = arguments
                    return load(signature, _RuntimeOnly(context))
            with suppress(Exception):  # a damaged file: its pickle may raise anything
                return load(*arguments, **keywords)
            with suppress(Exception):
                cache.flush()
            return None

        def save_overload(*arguments: Any, **keywords: Any) -> None:
            with suppress(OSError):
                save(*arguments, **keywords)

        cache.load_overload, cache.save_overload = load_overload, save_overload


class _RuntimeOnly:
    """A target context that saves the half second of readying a compiler, which a hit in the cache never uses."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def refresh(self) -> None:
        from numba.core.runtime import rtsys

        rtsys.initialize(self._context)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)
