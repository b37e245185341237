"""What the command says."""

import os
import shlex
import subprocess
from pathlib import Path


def one_line(text: str) -> str:
    """Return text with its line breaks and terminal codes spelled out, since file names and cells may hold any."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def cause(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    text = " ".join(str(error).split())
    return text if isinstance(error, ValueError | OSError | ImportError) else f"{type(error).__name__}: {text}"


def command_line(*words: str | Path) -> str:
    """Return a line that the user's shell splits into these words, with no path mistaken for an option."""
    plain = [f".{os.sep}{word}" if isinstance(word, Path) and str(word)[0] == "-" else str(word) for word in words]
    return subprocess.list2cmdline(plain) if os.name == "nt" else shlex.join(plain)
