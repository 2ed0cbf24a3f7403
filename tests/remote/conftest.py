import re
import ssl
import subprocess
from types import SimpleNamespace

import httpx
import pytest

from boxmaker.bxcore import Client
from boxmaker.bxcore.home import Home
from boxmaker.bxctl.remote.tokens import Tokens
from tests.service import BIN, PATIENCE, Memoryd

CERTIFY = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=memory -addext subjectAltName=IP:127.0.0.1"


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """One memoryd behind one `bxctl serve` with https. Tests keep apart by their tokens."""
    folder = tmp_path_factory.mktemp("served")
    cert, key, log = folder / "cert.pem", folder / "key.pem", folder / "serve.log"
    subprocess.run([*CERTIFY.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    command = [BIN / "bxctl", "--home", folder / "home", "serve", "--port", "0", "--cert", cert, "--key", key]
    with (
        Memoryd(folder / "home") as service,
        log.open("w") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as server,
    ):
        try:
            url = re.search(r"https://[\d.:]+", server.stdout.readline())[0]
            tls = ssl.create_default_context(cafile=cert)
            tokens = Tokens(Home(service.home))
            yield SimpleNamespace(
                service=service, url=url, cert=cert, key=key, tls=tls, tokens=tokens, log=log
            )
        finally:
            server.terminate()
            assert server.wait(PATIENCE) == 0
    assert "internal error" not in log.read_text()


class Holder:
    """Somebody who has a token."""

    def __init__(self, served, name, untrusted, trusted):
        self.name = name
        self.token = served.tokens.add(name, untrusted=untrusted, trusted=trusted)
        self.headers = {"Authorization": f"Bearer {self.token}"}
        self.access = {"url": served.url, "token": self.token, "ca_file": served.cert}
        self.client = Client(**self.access, timeout=PATIENCE)
        self._served = served

    def post(self, path, **body):
        url, tls = self._served.url + path, self._served.tls
        return httpx.post(url, headers=self.headers, verify=tls, trust_env=False, timeout=PATIENCE, **body)


@pytest.fixture
def holder(served):
    return lambda name, untrusted=False, trusted=False: Holder(served, name, untrusted, trusted)
