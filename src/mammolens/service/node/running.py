"""A node at work: the receiver, the analysis, the tables and the sender, each at its own pace."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from operator import attrgetter

from mammolens.batch.workers import Workers
from mammolens.errors import MammolensError
from mammolens.imaging.dicom.facts import study_digest
from mammolens.service.node.analysis import Analysis
from mammolens.service.node.folder import claimed, make_subfolders
from mammolens.service.node.housekeeping import delete_delivered, publish, sweep
from mammolens.service.node.ledger import Ledger
from mammolens.service.node.receiver import Receiver
from mammolens.service.node.sender import Sender
from mammolens.service.node.settings import NodeSettings

_TICK_S = 0.5
_REST_AFTER_FAULT_S = 5
# The tables are written whole, so they are written less often as they grow.
_TABLES_SHARE_OF_TIME, _TABLES_SHARE_WHILE_IMAGES_WAIT = 0.1, 0.005

log = logging.getLogger(__name__)


@contextmanager
def running_node(settings: NodeSettings, workers: Workers) -> Iterator[int]:
    """Run a node for the length of the block, and yield its port."""
    folder, stop, wake = settings.folder, threading.Event(), threading.Event()
    with ExitStack() as stack:
        stack.enter_context(claimed(folder))
        ledger = stack.enter_context(closing(Ledger(folder, create=True)))
        make_subfolders(folder)
        model = workers.submit(attrgetter("version")).result()
        sweep(folder, ledger)
        _attempt(ledger.retry_now)

        def keep_doing(step: Callable[[], None], woken_by: threading.Event = stop) -> None:
            thread = threading.Thread(target=_repeat, args=(step, stop, woken_by), daemon=True)
            thread.start()
            stack.callback(thread.join)

        tables = _Tables(settings, ledger)
        stack.callback(_attempt, tables.refresh)
        keep_doing(Analysis(settings, ledger, workers, wake.set).advance, wake)
        keep_doing(tables.advance)
        keep_doing(lambda: _tidy(settings, ledger, stop))
        if settings.destination:
            sender = Sender(folder, ledger, settings.title, settings.destination)
            keep_doing(sender.send_due)
            stack.callback(sender.stop)
        stack.callback(stop.set)
        port = stack.enter_context(Receiver(settings, ledger, wake.set).listening())
        _announce(settings, port, model, ledger.unsent())
        yield port


class _Tables:
    def __init__(self, settings: NodeSettings, ledger: Ledger) -> None:
        self._settings, self._ledger = settings, ledger
        self._started = time.monotonic()
        self._stale, self._written, self._cost_s = True, 0.0, 0.0

    def advance(self) -> None:
        # A study that a crash cut in two gets its quiet time again.
        if time.monotonic() - self._started >= self._settings.quiet_s:
            for study in self._ledger.release(time.time() - self._settings.quiet_s):
                log.info("Study %s has its results.", study_digest(study))
                self._stale = True
        busy = self._ledger.unanalysed(1)
        share = _TABLES_SHARE_WHILE_IMAGES_WAIT if busy else _TABLES_SHARE_OF_TIME
        if self._cost_s <= share * (time.monotonic() - self._written):
            self.refresh()

    def refresh(self) -> None:
        if self._stale:
            started, worked = time.monotonic(), time.thread_time()
            publish(self._settings.folder, self._settings.keep_tags)
            self._stale, self._written, self._cost_s = False, started, time.thread_time() - worked


def _tidy(settings: NodeSettings, ledger: Ledger, stop: threading.Event) -> None:
    delete_delivered(settings.folder, ledger, settings.keep_hours)
    stop.wait(min(60, 360 * settings.keep_hours))


def _repeat(step: Callable[[], None], stop: threading.Event, woken_by: threading.Event) -> None:
    while not stop.is_set():
        if not _attempt(step):
            stop.wait(_REST_AFTER_FAULT_S)
        if woken_by.wait(_TICK_S) and woken_by is not stop:
            woken_by.clear()


def _attempt(step: Callable[[], None]) -> bool:
    """No fault ends a node: a full disk gets emptied, and the step is then done again."""
    try:
        step()
    except (OSError, sqlite3.Error, MammolensError) as error:
        log.error("%s (to be tried again)", error)
    except Exception:
        log.exception("Unexpected fault. Please report this as a bug.")
    else:
        return True
    return False


def _announce(settings: NodeSettings, port: int, model: str, unsent: int) -> None:
    log.info(
        "%s is listening on %s:%d, with model %s.", settings.title, settings.address, port, model
    )
    if settings.destination:
        log.info("Results (%s) go to %s.", ", ".join(settings.kinds), settings.destination)
    else:
        log.info("Nothing is sent anywhere. Results stay in %s.", settings.folder)
        if unsent:
            log.warning("%d objects from an earlier run wait for --send-to.", unsent)
    log.info("Images are deleted %g hours after their results are delivered.", settings.keep_hours)
