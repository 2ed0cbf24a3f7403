import io
import itertools
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service import Memoryd, snapshot


def test_a_backup_taken_amid_writes_restores_to_one_moment(service, tmp_path):
    archive = tmp_path / "backup.tar.gz"
    service.client.note("s1", "The kiln is fired on Mondays")
    service.client.add("s1", "user.md", "count 0")
    with ThreadPoolExecutor() as pool:
        backup = pool.submit(service.bxctl, "backup", archive)
        for number in itertools.takewhile(lambda _: not backup.done(), itertools.count()):
            service.client.turn("s1", f"turn {number}")
            service.client.replace("s1", "user.md", f"count {number}", f"count {number + 1}")
    assert backup.result().returncode == 0
    assert archive.stat().st_mode & 0o777 == 0o600

    restored = Memoryd(tmp_path / "restored")
    assert restored.bxctl("restore", archive).returncode == 0
    with restored:
        counted = int(restored.file("user.md").read_text().split()[1])
        assert [line["session"] for line in restored.journal()] == ["s1"] * (counted + 2)
        assert restored.status()["turns"] in (counted, counted + 1)
        assert restored.client.recall("s2", "kiln").hits
    assert "not empty" in restored.bxctl("restore", archive).stderr


def test_a_stopped_home_can_be_backed_up_and_an_interrupted_restore_repeated(service, tmp_path):
    archive = tmp_path / "backup.tar.gz"
    service.client.add("s1", "user.md", "Likes pears")
    service.stop()
    (service.home / "hosts.toml").write_text("ignore = []")
    assert "outside the home" in service.bxctl("backup", service.home / "backup.tar.gz").stderr
    assert service.bxctl("backup", archive).returncode == 0
    restored = Memoryd(tmp_path / "restored", settings="half")
    (restored.home / ".restoring").touch()
    (restored.home / "memoryd.toml").write_text("")
    assert restored.fail_to_start() == 78
    assert restored.bxctl("restore", archive).returncode == 0
    assert snapshot(restored.home / "memory").items() >= snapshot(service.home / "memory").items() - {
        ("recalls", None)
    }

    assert (restored.home / "hosts.toml").read_text() == "ignore = []"

    archive.write_bytes(archive.read_bytes()[:-6])
    assert "damaged" in Memoryd(tmp_path / "third").bxctl("restore", archive).stderr
    assert not (tmp_path / "third").exists()


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("../outside", tarfile.REGTYPE),
        ("memory/../../outside", tarfile.REGTYPE),
        ("ABSOLUTE", tarfile.REGTYPE),
        ("memory/user.md", tarfile.SYMTYPE),
        ("memory/user.md", tarfile.LNKTYPE),
    ],
)
def test_an_archive_that_reaches_outside_is_refused_whole(stopped, tmp_path, name, kind):
    outside = str(tmp_path / "outside")
    with tarfile.open(tmp_path / "bad.tar", "w") as archive:
        version = tarfile.TarInfo("memory/VERSION")
        version.size = 2
        archive.addfile(version, io.BytesIO(b"1\n"))
        member = tarfile.TarInfo(name.replace("ABSOLUTE", outside))
        member.type, member.linkname = kind, outside
        archive.addfile(member)
    done = stopped.bxctl("restore", tmp_path / "bad.tar")
    assert (done.returncode, "was refused" in done.stderr) == (1, True)
    assert list(snapshot(tmp_path)) == ["bad.tar"]


def test_a_backup_asks_before_it_replaces_another_file_and_is_private(service, tmp_path):
    thesis = tmp_path / "thesis.txt"
    thesis.write_text("Years of work")
    thesis.chmod(0o644)
    assert (service.bxctl("backup", thesis).returncode, thesis.read_text()) == (1, "Years of work")
    assert [service.bxctl("backup", thesis, *yes).returncode for yes in (["--yes"], [])] == [0, 0]
    assert thesis.stat().st_mode & 0o777 == 0o600
