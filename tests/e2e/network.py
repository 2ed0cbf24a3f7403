"""A network namespace that has only loopback, so that no host under test can reach anything real.

Run as a script, this file is the process that keeps the namespace alive and makes sockets in it.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys

SET_INTERFACE_FLAGS, UP = 0x8914, 1


class Network:
    def __init__(self):
        # Without root, a user namespace gives the right to make one. The user keeps their id in it.
        self._as_user = os.geteuid() != 0
        user = ["--map-current-user", "--keep-caps"] if self._as_user else []
        self._line, theirs = socket.socketpair()
        with theirs:
            self._keeper = subprocess.Popen(
                ["unshare", "--net", *user, sys.executable, __file__], stdin=theirs
            )
        assert self._line.recv(1), "no network namespace: run as root, or allow user namespaces"

    def close(self):
        self._line.close()
        self._keeper.wait()

    def inside(self, *command):
        """The command line that runs `command` in the namespace."""
        user = ["--user", "--preserve-credentials"] if self._as_user else []
        return ["nsenter", f"--target={self._keeper.pid}", "--net", *user, "--", *map(str, command)]

    def socket(self):
        """A TCP socket of the namespace, on which this process can listen or connect."""
        self._line.sendall(b".")
        _, [descriptor], *_ = socket.recv_fds(self._line, 1, 1)
        return socket.socket(fileno=descriptor)


def _keep():
    with socket.socket(fileno=0) as line:
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
        line.sendall(b".")
        while line.recv(1):
            with socket.socket() as made:
                socket.send_fds(line, [b"."], [made.fileno()])


if __name__ == "__main__":
    _keep()
