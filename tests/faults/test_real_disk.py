"""The real service on a disk that the kernel makes fail. What the machine lacks is skipped."""

import errno
import os
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.service import Memoryd, needs_prlimit, wait_for

LONG = "Wheel squeaks. " * 1000  # more than a page, which a full disk may still have room in


def check_trouble(service, trouble, cause):
    client, session = service.client, f"s{len(service.journal())}"
    assert (
        client.add(session, "memory.md", f"Kiln of {session}").ok
        and client.note(session, f"Clay of {session}").ok
    )
    assert client.turn(session, "Hello").turn == 1
    block, journal, pid = client.block().text, service.journal(), service.worker("memory")["pid"]
    writes = [
        lambda: client.note(session, LONG, key="note"),
        lambda: client.turn(session, f"Why? {LONG}", key="turn"),
        lambda: client.add(session, "user.md", f"Pears for {session}", key="add"),
    ]
    with trouble:
        for reply in (write() for write in writes):
            assert reply.code == "storage" and os.strerror(cause) in reply.text and "runbook" in reply.text, (
                reply
            )
        assert client.block().text == block
        assert f"Clay of {session}" in client.recall(session, f"clay {session}").text
        assert service.admin(op="log").ok
    assert service.journal() == journal

    answers = [write() for write in writes]
    assert all(reply.ok for reply in answers) and answers[1].turn == 2
    assert service.worker("memory")["pid"] == pid
    service.restart(signal.SIGTERM)
    assert [write() for write in writes] == answers
    assert [edit["action"] for edit in service.journal()[len(journal) :]] == ["note", "add"]
    assert f"Pears for {session}" in client.block().text
    assert {hit.kind for hit in client.recall("other", "wheel", limit=100).hits} == {"noted", "turn"}
    assert "writes work again" in service.log and "internal error" not in service.log


@needs_prlimit
def test_a_limit_on_the_size_of_files(service):
    @contextmanager
    def limited(pid):
        before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        size = service.file("journal.jsonl").stat().st_size + 50  # so that a line is cut short
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, before[1]))
        yield
        resource.prlimit(pid, resource.RLIMIT_FSIZE, before)

    check_trouble(service, limited(service.worker("memory")["pid"]), errno.EFBIG)


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_syncs_that_fail(service):
    @contextmanager
    def failing(pid):
        injection = ["-e", "trace=fsync,fdatasync", "-e", "inject=fsync,fdatasync:error=EIO"]
        with subprocess.Popen(
            ["strace", "-p", str(pid), "-o", os.devnull, *injection], stderr=subprocess.PIPE
        ) as strace:
            try:
                if b"attached" not in strace.stderr.readline():
                    pytest.skip("strace may not attach here")
                yield
            finally:
                strace.terminate()

    check_trouble(service, failing(service.worker("memory")["pid"]), errno.EIO)


def test_a_full_and_then_a_read_only_file_system(tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", tmp_path]
    if not shutil.which("unshare") or subprocess.run([*private, *mount], capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    (tmp_path / "home").mkdir()
    inside = [sys.executable, "-m", "tests.faults.test_real_disk", tmp_path / "home"]
    subprocess.run([*private, *inside], cwd=Path(__file__).parents[2], check=True, timeout=180)


@contextmanager
def full(home):
    with suppress(OSError):
        (home / "ballast").write_bytes(bytes(8 << 20))
    yield
    (home / "ballast").unlink()


@contextmanager
def read_only(home):
    # It is busy while the index is being written.
    wait_for(lambda: not subprocess.run(["mount", "-o", "remount,ro", home], capture_output=True).returncode)
    yield
    subprocess.run(["mount", "-o", "remount,rw", home], check=True)


def on_a_small_file_system(home):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m,mode=700", "tmpfs", home], check=True)
    with Memoryd(home) as service:
        wait_for(lambda: not service.status()["index"]["behind"])
        check_trouble(service, full(home), errno.ENOSPC)
        check_trouble(service, read_only(home), errno.EROFS)


if __name__ == "__main__":
    on_a_small_file_system(Path(sys.argv[1]))
