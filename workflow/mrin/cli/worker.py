import os
import socket
import sys

import click

_IDLE_SECONDS = 2  # then it leaves, and its memory is free for training


@click.command()
@click.pass_context
def command(context: click.Context) -> None:
    """For the rules: run the jobs that wiring/client.py sends to the socket on standard input."""
    listener, own_streams = socket.socket(fileno=0), [os.dup(1), os.dup(2)]
    listener.settimeout(_IDLE_SECONDS)
    while True:
        try:
            connection = listener.accept()[0]
        except TimeoutError:
            return
        with connection, connection.makefile(errors="surrogateescape", newline="") as request:
            streams = socket.recv_fds(connection, 1, 2)[1]
            folder, *arguments = request.read().split("\0")
            os.chdir(folder)
            _write_to(streams)
            try:
                context.find_root().command.main(arguments, prog_name="mrin")
            except SystemExit as end:
                _write_to(own_streams)
                connection.sendall(bytes([int(end.code or 0)]))
            for stream in streams:
                os.close(stream)


def _write_to(streams: list[int]) -> None:
    for own, stream in zip((sys.stdout, sys.stderr), streams, strict=True):
        own.flush()
        os.dup2(stream, own.fileno())
