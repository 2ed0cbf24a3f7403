"""The built wheel, away from the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

from tests import service as harness

ROOT = Path(__file__).parents[1]
FOLDERS = ("bxcore", "bxctl", "config", "docs", "supervisor", "workers")


def test_the_wheel_is_whole_and_runs(tmp_path, monkeypatch):
    source = tmp_path / "source"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    expected = {f"boxmaker/{path.relative_to(source)}" for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    shutil.rmtree(source)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected

    bin = tmp_path / "venv" / "bin"
    venv.create(bin.parent, symlinks=True)
    install = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        bin / "python",
        "install",
        "--no-deps",
        "--no-index",
        wheel,
    ]
    subprocess.run(install, check=True, capture_output=True)
    # Dependencies come from our own environment. A path named this way does not run its `.pth` files,
    # so the editable install stays out of reach.
    [packages] = bin.parent.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    where = [bin / "python", "-c", "import boxmaker.bxcore as core; print(core.__file__)"]
    assert subprocess.check_output(where, cwd=tmp_path, text=True).startswith(str(packages))

    monkeypatch.setattr(harness, "BIN", bin)
    monkeypatch.chdir(tmp_path)
    with harness.Memoryd(tmp_path / "home") as service:
        assert service.bxctl("memory", "note", "The kiln is fired on Mondays").returncode == 0
        assert "Mondays" in service.bxctl("recall", "kiln").stdout
        assert (service.home / "jobs" / "tier.toml").exists()
        assert "VERSION" in service.bxctl("runbook", "format-too-new").stdout
        assert service.bxctl("service", "install", "--print").returncode == 0
