"""One run of Snakemake, from its command line to its summary."""

import os
import signal
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

from snakemake.cli import args_to_api
from snakemake.exceptions import print_exception

from mrin.console import logger
from mrin.console.launch import check_the_folder, invocation_of, is_watched, snakemake_options
from mrin.console.logger import LogHandler
from mrin.console.summary import summary
from mrin.errors import InputError
from mrin.wiring.execution import Execution
from mrin.wiring.runs import CHOSEN_RUN

_INTERRUPTED = 130


def run_workflow(arguments: Sequence[str]) -> int:
    """In this process, with the user's `arguments`. Returns the exit status."""
    parser, options = snakemake_options(arguments)
    check_the_folder(options)
    invocation = invocation_of(arguments, options)
    os.environ[CHOSEN_RUN], LogHandler.current = invocation.run, None
    went_well, signals = False, bytearray()
    try:
        options.logger = [logger.register()] if is_watched(options) else options.logger
        with _noting_signals(signals):
            went_well = args_to_api(options, parser)
    except KeyboardInterrupt:
        signals.append(signal.SIGINT)
    except InputError:
        raise
    except Exception as error:
        print_exception(error)
    finally:
        if handler := LogHandler.current:
            handler.end()
        executions = list(Execution.current)
        for each in executions:
            each.close()
    if signal.SIGINT in signals or (handler and handler.interrupted):
        print("\nStopped. Finished work is kept: the same command carries on from here.", file=sys.stderr)
        return _INTERRUPTED
    if handler and handler.executing:
        with chdir(invocation.directory):
            dry = handler.common_settings.dryrun
            if not went_well:
                _say_the_failure(handler)
            elif not handler.has_jobs:
                print("Nothing to be done: the results are up to date.")
            elif dry:
                print("\nThis was a dry run. To start, leave out -n. To see every job with its reason, add -p.")
            for words in filter(None, (summary(each, invocation) for each in executions if went_well and not dry)):
                print(f"\n{words}")
    return 0 if went_well else 1


@contextmanager
def _noting_signals(signals: bytearray) -> Iterator[None]:
    """Depending on where Ctrl-C meets it, Snakemake takes that for an error of its own or of a job."""
    reader, writer = socket.socketpair()
    with reader, writer:
        writer.setblocking(False)
        before = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
        try:
            yield
        finally:
            signal.set_wakeup_fd(before)
            with suppress(BlockingIOError):
                signals += reader.recv(4096, socket.MSG_DONTWAIT)


def _say_the_failure(handler: LogHandler) -> None:
    if causes := handler.watcher.causes():
        advice = "The run failed. Finished work is kept: mend the cause, and run it again."
        advice += f"\nSnakemake's own account is in {Path('.snakemake/log').resolve()}"
        print("\n" + "\n\n".join([*causes, advice]), file=sys.stderr)
