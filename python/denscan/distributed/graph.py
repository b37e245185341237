"""A task graph, built call by call. Each `dask.delayed` copies the graph below it, which takes quadratic time."""

import uuid
from collections.abc import Callable
from operator import getitem
from typing import Any

from dask.task_spec import List, Task, TaskRef


class Graph:
    def __init__(self) -> None:
        self.token = uuid.uuid4().hex
        self.tasks: dict[Any, Any] = {}

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Add a task and return its reference. An argument may be a reference, or a list of them."""
        key = f"{function.__name__.lstrip('_')}-{self.token}", len(self.tasks)
        self.tasks[key] = Task(key, function, *(List(*a) if isinstance(a, list) else a for a in arguments))
        return TaskRef(key)

    def unpack(self, count: int, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Add a task, and return a reference to each of its `count` results."""
        whole = self.call(function, *arguments)
        return [self.call(getitem, whole, k) for k in range(count)]
