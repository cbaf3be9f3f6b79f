"""The two exceptions that callers of kinetrace need to know."""

import re
from os import PathLike

_ADDRESS = re.compile(
    r"^(rt[sm]ps?|https?):[/\\]+(?:.*@)?([^/\\?#]*).*", re.IGNORECASE | re.DOTALL
)  # its host is no secret


class KinetraceError(Exception):
    """The job cannot be done as asked. The message is one line, written for the user.

    Examples
    --------
    >>> try:
    ...     kinetrace.train("clips/", "fischer")
    ... except kinetrace.KinetraceError as error:
    ...     print(error)
    method cannot be 'fischer'; did you mean 'fisher'?
    """


class InputError(KinetraceError):
    """One file cannot be used. A batch names it and carries on with the others.

    Attributes
    ----------
    path, cause
        The file, and what is wrong with it.

    Examples
    --------
    >>> try:
    ...     kinetrace.load("gone.safetensors")
    ... except kinetrace.InputError as error:
    ...     print(error.cause)
    no such file or folder
    """

    def __init__(self, path: str | PathLike[str], cause: str) -> None:
        self.path, self.cause = _ADDRESS.sub(r"\1://\2", str(path)), cause
        super().__init__(self.path, cause)

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"
