"""Asks a worker which C++ the user's initialization function declares. The kernel's Cling keeps no such text."""

import pickle
import uuid

from hepdeck_engine.kernel.executor import Executor
from hepdeck_engine.tasks import Graph, InitializeTask, Plan, UserCode
from hepdeck_model.errors import RunError


def declared_by_initialization(executor: Executor, code: UserCode, versions: dict[str, str]) -> tuple[str, ...]:
    task = InitializeTask()
    with executor.execute(Plan(uuid.uuid4().hex, (Graph(()),), code, versions, sources=(1,))) as execution:
        execution.submit(task, ())
        while not (records := execution.finished()):
            pass
        if records[0].error:
            raise RunError(records[0].error)
        return tuple(pickle.loads(execution.fetch(task.id)))
