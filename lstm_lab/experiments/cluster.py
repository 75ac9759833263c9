"""Training trials on a Dask cluster, whose workers share no disk with this process."""

import pickle
import threading
import time
import uuid
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path

import cloudpickle
from distributed import Client, Future, KilledWorker, Worker, WorkerPlugin, get_worker, wait
from filelock import Timeout

from lstm_lab.data import Corpus
from lstm_lab.errors import LabError
from lstm_lab.experiments.identity import code_identity
from lstm_lab.experiments.store import Store
from lstm_lab.experiments.trial import Outcome, Trial, execute
from lstm_lab.experiments.workers import Outcomes, silenced
from lstm_lab.support.messages import announce

CONNECT_SECONDS = 5
WORKER_SECONDS = 60
# A trial uses all of a worker's cores, and limits BLAS's threads for its whole process.
_ONE_TRIAL = threading.Lock()


class _Folds(WorkerPlugin):
    """The data. Dask hands a plugin once to every worker, also to those that join later."""

    def __init__(self, folds: list[Corpus]) -> None:
        self.folds = folds


def on_cluster(trials: list[Trial], folds: list[Corpus], store: Store | None, scheduler: str) -> Outcomes:
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise LabError(
            f"Cannot reach a Dask scheduler at {scheduler}. Start one with `dask scheduler`, and pass "
            "the address that it prints."
        ) from error
    plugin = f"lstm-lab-{uuid.uuid4().hex}"
    with client:
        try:
            client.register_plugin(_Folds(folds), name=plugin)
            pending = {
                client.submit(
                    _train, cloudpickle.dumps(silenced(trial)), plugin, code_identity(), pure=False
                ): trial
                for trial in trials
            }
            while pending:
                for future in _next_done(client, list(pending), scheduler):
                    trial, outcome = pending.pop(future), _result(future)
                    if outcome.error is None:
                        if store is not None:
                            with store.locked(trial.key, trial.title):
                                store.save(trial.key, outcome.files)
                        client.run(_forget, trial.key, on_error="ignore")
                    yield trial.key, outcome
        except (OSError, CancelledError) as error:
            if isinstance(error, LabError):
                raise
            raise LabError(f"Lost the Dask scheduler at {scheduler}. Run again to continue.") from error
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.unregister_worker_plugin(plugin)


def _next_done(client: Client, futures: list[Future], scheduler: str) -> set[Future]:
    idle_since = None
    while True:
        with suppress(TimeoutError):
            return wait(futures, timeout=1, return_when="FIRST_COMPLETED").done
        if client.nthreads():
            idle_since = None
        elif idle_since is None:
            idle_since = time.monotonic()
            announce(f"Waiting up to {WORKER_SECONDS} s for a worker to join {scheduler}.")
        elif time.monotonic() - idle_since > WORKER_SECONDS:
            raise LabError(f"The scheduler has no workers. Start some with `dask worker {scheduler}`.")


def _result(future: Future) -> Outcome:
    try:
        return future.result()
    except KilledWorker as error:  # it took down each worker that tried it
        return Outcome.failure(error)


def _train(pickled_trial: bytes, plugin: str, identity: dict[str, str]) -> Outcome:
    worker = get_worker()
    try:
        # A run is filed under the caller's code, so other code must not compute it.
        if differing := [name for name, version in identity.items() if code_identity().get(name) != version]:
            raise LabError(f"The worker at {worker.address} has another version of {', '.join(differing)}.")
        trial = pickle.loads(pickled_trial)  # here, so that a module missing on this worker fails one trial
    except Exception as error:
        return Outcome.failure(error)
    scratch = _scratch(worker)
    with _ONE_TRIAL, scratch.locked(trial.key, trial.title):
        return execute(trial, worker.plugins[plugin].folds[trial.fold], scratch.begin(trial.key))  # type: ignore[attr-defined]


def _forget(key: str, dask_worker: Worker) -> None:
    scratch = _scratch(dask_worker)
    with suppress(Timeout), scratch.locked(key):
        scratch.discard_work(key)


def _scratch(worker: Worker) -> Store:
    """Checkpoints lie beside the worker's own folder, which Dask deletes, so its successor finds them."""
    return Store(Path(worker.local_directory).parent / "lstm-lab")
