"""Hand a small job to the workers: client.py PYTHON -P MRIN ARGUMENTS. If none does it, run that command here.

It imports only what is built into Python, and so starts in a hundredth of a second.
"""

import _socket
import posix
import sys

command = sys.argv[1:]
try:
    connection = _socket.socket(_socket.AF_UNIX)
    connection.connect(posix.environ[b"MRIN_WORKERS"])
    streams = b"".join(number.to_bytes(4, sys.byteorder) for number in (1, 2))
    connection.sendmsg([b"\0"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
    connection.sendall("\0".join([posix.getcwd(), *command[3:]]).encode(errors="surrogateescape"))
    connection.shutdown(_socket.SHUT_WR)
    sys.exit(connection.recv(1)[0])
except (KeyError, IndexError, OSError):
    import os

    os.execvp(command[0], command)
except KeyboardInterrupt:
    sys.exit(130)
