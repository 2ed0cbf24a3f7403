import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest

from boxmaker import bxcore
from boxmaker.bxcore import AsyncClient, Client, ServiceUnavailable


def test_the_public_names():
    assert [getattr(bxcore, name).__name__ for name in bxcore.__all__] == [
        "AsyncClient",
        "Client",
        "Hit",
        "Reply",
        "ServiceUnavailable",
    ]


def test_a_service_that_is_down_is_an_error_that_says_what_to_do(tmp_path):
    with pytest.raises(ServiceUnavailable, match="start it with `memoryd`"):
        Client(tmp_path, retry_for=0).block()


def test_a_write_whose_answer_was_lost_is_sent_again_with_the_same_key(tmp_path):
    def lose_the_first_answer(listener):
        requests = []
        for answer in (b"", b'{"ok":true,"text":"saved","added_later":1}\n'):
            with listener.accept()[0] as connection:
                requests.append(json.loads(connection.recv(4096)))
                connection.sendall(answer)
        return requests

    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor() as pool:
        listener.bind(str(tmp_path / "s"))
        listener.listen()
        seen = pool.submit(lose_the_first_answer, listener)
        with Client(socket=tmp_path / "s") as client:
            assert client.note("s1", "half an emoji \ud83d").text == "saved"
    first, second = seen.result()
    assert (first == second, bool(first["key"]), first["args"]["text"]) == (
        True,
        True,
        "half an emoji \ufffd",
    )


@pytest.mark.parametrize("backend", ["trio", "asyncio"])
def test_the_async_client_rides_out_a_killed_worker(service, backend):
    numbers = []

    async def report(client, text):
        numbers.append((await client.turn("s1", text)).turn)

    async def main():
        async with AsyncClient(service.home, retry_for=60) as client, anyio.create_task_group() as tasks:
            await report(client, "before")
            os.kill(service.worker("memory")["pid"], signal.SIGKILL)
            for number in range(20):
                tasks.start_soon(report, client, f"after {number}")
            while len(numbers) < 21:
                await client.block()

    anyio.run(main, backend=backend)
    assert sorted(numbers) == list(range(1, 22))
