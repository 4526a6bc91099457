"""The process that decodes files and draws plots for the command. Its input is a socket to it."""

import json
import os
import select
import socket
import threading

from .. import _command_plots
from . import Decoder, MissingLibrary


def _end_with(connection: socket.socket) -> None:
    """Ends the process when the command hangs up, even in the middle of a request."""
    waiting = select.poll()
    waiting.register(connection, select.POLLHUP)
    waiting.poll()
    os._exit(0)


def main() -> None:
    connection = socket.socket(fileno=0)
    threading.Thread(target=_end_with, args=[connection]).start()
    decoder = Decoder()
    try:
        for request in connection.makefile():
            try:
                is_plot = request.startswith('{"plot":')
                reply = _command_plots.answer(request) if is_plot else decoder(request)
            except MissingLibrary as error:
                reply = json.dumps({"error": error.args[1], "file": 0}).encode()
            except MemoryError:
                reply = json.dumps(
                    {"error": "cannot be decoded: out of memory", "file": 0}
                ).encode()
            connection.sendall(reply + b"\n")
    finally:
        # The command then stops waiting for a reply, whatever has happened here.
        connection.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    main()
