"""Users' names and times, written so that they stay text."""

import math
from collections.abc import Sequence


def printable(text: object) -> str:
    """Text in which a control character or stray byte, as a file name may hold, is shown as its escape.

    The two joiners are kept, since Persian and the scripts of India are spelled with them.
    """
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in str(text))


def clock_time(seconds: float, decimals: int = 0) -> str:
    """
    Examples
    --------
    >>> clock_time(3723.54, 1), clock_time(59.9996, 3)
    ('1:02:03.5', '0:01:00.000')
    """
    whole, part = divmod(round(seconds * 10**decimals), 10**decimals)
    return f"{whole // 3600}:{whole // 60 % 60:02}:{whole % 60:02}" + (f".{part:0{decimals}}" if decimals else "")


def some_of(items: Sequence[object], most: int = 3) -> str:
    """
    Examples
    --------
    >>> some_of("abc"), some_of("abcde")
    ('a, b, c', 'a, b, c and 2 more')
    """
    shown = ", ".join(map(str, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def rough_duration(seconds: float) -> str:
    """
    Examples
    --------
    >>> rough_duration(33), rough_duration(400), rough_duration(9000)
    ('40 seconds', '7 minutes', '2.5 hours')
    """
    if seconds < 90:
        return f"{10 * math.ceil(seconds / 10)} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"
