"""Runs a reader in a helper process.

The HDF5 library and SciPy's MAT reader crash or spin on some damaged files, which must not take the caller with them.
The pickles that pass between the two processes are their own: no byte of a file is ever unpickled.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from denscan.tables.limits import Refusal

type _Helper = subprocess.Popen[bytes]

# A reader gets this much processor time, and a second more for each megabyte. A slow disk does not use any of it.
_SECONDS = 5.0
# Deflate packs at most 1,032 bytes into one.
_MEMORY_PER_BYTE = 1100
_MEMORY = 4 << 30

# By the id of their parent, since a forked process must not share its parent's pipes.
_idle: defaultdict[int, list[_Helper]] = defaultdict(list)


def isolated[Result](read: Callable[..., Result], path: Path, *arguments: object) -> Result:
    """Return `read(path, *arguments)`, or raise what it raises."""
    size = path.stat().st_size
    request = read, (path.absolute(), *arguments), _SECONDS + size / 1e6, _MEMORY + _MEMORY_PER_BYTE * size
    idle = _idle[os.getpid()]
    answer = None
    # An earlier file may have left a helper unsound, so only the death of a fresh one counts against this file.
    with suppress(IndexError):
        answer = _ask(idle.pop(), request, idle)
    if (answer := answer or _ask(_start(), request, idle)) is None:
        raise Refusal("the file is damaged: the library that reads it crashed or did not finish")
    result, error = answer
    if error is not None:
        raise error
    return result  # type: ignore[no-any-return]


def _start() -> _Helper:
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment)


def _ask(helper: _Helper, request: object, idle: list[_Helper]) -> Any:
    """Return the helper's answer, or None if it died."""
    assert helper.stdin
    assert helper.stdout
    try:
        pickle.dump(request, helper.stdin)
        helper.stdin.flush()
        answer = pickle.load(helper.stdout)
    except EOFError, OSError, pickle.UnpicklingError:
        _stop(helper)
        return None
    except BaseException:
        _stop(helper)
        raise
    idle.append(helper)
    return answer


def _stop(helper: _Helper) -> None:
    with suppress(OSError), helper:
        helper.kill()


@atexit.register
def _stop_idle() -> None:
    for helper in _idle.pop(os.getpid(), ()):
        _stop(helper)


def serve() -> None:
    """Answer requests until the parent closes the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        read, arguments, seconds, memory = pickle.load(sys.stdin.buffer)
        _limit(seconds, memory)
        answer: tuple[object, Exception | None]
        try:
            answer = read(*arguments), None
        except Exception as error:  # noqa: BLE001 - the parent raises it.
            answer = None, error
        pickle.dump(answer, answers)
        answers.flush()
        del answer


def _limit(seconds: float, memory: int) -> None:
    if sys.platform == "win32":
        return
    import resource

    signal.setitimer(signal.ITIMER_PROF, seconds)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A lower hard limit is already in force where this is refused.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (memory, resource.getrlimit(resource.RLIMIT_DATA)[1]))
