"""The service against a real MinIO, with a platform worker that joins numbers in place of running ROOT."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hepdeck_backends.adapters.oscar import objects
from hepdeck_backends.adapters.oscar.objects import Functions, Job
from hepdeck_backends.adapters.oscar.tree import Span
from hepdeck_backends.adapters.platforms.platform import record_of
from hepdeck_backends.adapters.platforms.run_folder import RunFolder
from hepdeck_backends.oscar.service import Service
from hepdeck_engine import versions
from hepdeck_engine.dataset import File
from hepdeck_engine.reduction import Reduction
from hepdeck_engine.tasks import ChunkTask, Graph, Plan, UserCode


class JoiningWorker:
    def configure(self, *_):
        pass

    close = configure

    def run(self, plan, task, inputs, *_):
        return record_of("run", task), b"".join(inputs) if inputs else bytes([task.position])


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.fixture
def folder(bucket):
    folder = RunFolder(bucket, "run")
    folder.renew_lease()
    functions = Functions(
        Plan("run", (Graph(()),), UserCode(), sources=(2,)), None, mappers_merge=True, heartbeat_seconds=5
    )
    folder.put(objects.FUNCTIONS, pickle.dumps((versions.without_root(), pickle.dumps(functions))))
    return folder


def serve(folder, position, sealed=None):
    job = Job(ChunkTask(0, position, File("t", "file.root"), 1), f"fingerprint-{position}")
    trigger = f"map/run.mapper-{position}"
    Service(folder.bucket, trigger, JoiningWorker).serve(sealed or folder.bucket.seal(trigger, pickle.dumps(job)))


def messages(folder):
    return [
        pickle.loads(folder.get(name)) for name in folder.names(objects.MESSAGES) if not name.endswith(objects.ALIVE)
    ]


def test_two_siblings_that_end_together_merge_once(folder, monkeypatch):
    both_have_written, listing = threading.Barrier(2, timeout=60), folder.bucket.listing
    with monkeypatch.context() as patch, ThreadPoolExecutor() as pool:
        patch.setattr(folder.bucket, "listing", lambda prefix: (both_have_written.wait(), listing(prefix))[1])
        list(pool.map(serve, [folder] * 4, [0, 1, 1, 0]))

    assert sorted(each.record.kind for each in messages(folder) if each.record) == ["chunk", "chunk", "merge"]
    (root,) = folder.names(objects.results_in(Span(0, 2, 0, 2)))
    assert pickle.loads(folder.get(root)).partial == bytes([0, 1])


@pytest.mark.parametrize("forged", ["job", "functions", "results/0.files.1-2/fingerprint-1"])
def test_what_has_a_wrong_signature_is_never_unpickled(folder, minio, tmp_path, forged):
    trap = pickle.dumps(Trap(tmp_path / "unpickled"))
    minio.client.put_object(Bucket=folder.bucket.url.removeprefix("s3://"), Key=folder.prefix + forged, Body=trap)

    serve(folder, 0, trap if forged == "job" else None)

    assert not (tmp_path / "unpickled").exists()
    assert ["wrong signature" in each.refusal for each in messages(folder) if each.refusal] == [True]


def test_an_event_after_the_end_of_its_run_leaves_nothing(folder):
    folder.bucket.clear("")
    serve(folder, 0)
    assert folder.bucket.listing("") == []


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.integers(1, 40))
def test_the_mappers_tree_is_the_engines(files):
    spans = {str(n): Span.of_chunk(0, files, n, 0, 1) for n in range(files)}
    tree, waiting = Reduction(files, 2), [((0, n), str(n)) for n in range(files)]
    while waiting:
        if merge := tree.fill(*waiting.pop()):
            left, right = (spans[name] for name in merge[1])
            assert (left.sibling, right.sibling) == (right, left)
            spans[name := "+".join(merge[1])] = Span.of_merge([left, right])
            waiting.append((merge[0], name))
    assert (spans[tree.result], spans[tree.result].sibling) == (Span(0, files, 0, files), None)
