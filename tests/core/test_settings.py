import pytest

from boxmaker.bxcore.errors import Misconfigured
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.settings import Settings, load_settings

HONCHO = '[honcho]\nurl = "http://127.0.0.1:1"\nowner = "me"\nagent = "bot"\n'


def load(folder, content):
    (folder / "memoryd.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_settings(Home(folder))


def test_the_home_is_the_option_or_the_variable_or_the_data_folder(monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", "/data")
    assert str(Home().root) == "/data/boxmaker"
    monkeypatch.setenv("BOXMAKER_HOME", "/named")
    assert (str(Home().root), str(Home("/given").root)) == ("/named", "/given")


def test_no_file_means_the_defaults_unless_one_was_named(tmp_path):
    assert load_settings(Home(tmp_path)) == Settings()
    with pytest.raises(Misconfigured, match=r"absent\.toml"):
        load_settings(Home(tmp_path), tmp_path / "absent.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_it_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    assert load(tmp_path, f"# é{line_end}[memory]{line_end}review = true".encode(encoding)).memory.review


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        ("[memory]\nreveiw = true", ["`memory.reveiw`", "`memory.review`"]),
        ("review = true", ["`review`", "`memory.review`"]),
        ("[memroy]", ["`memroy`", "`memory`"]),
        ("[memory]\nreview = 'yes'", ["`memory.review`", "bool"]),
        ("[memory]\nuser_limit = 0", ["`memory.user_limit`"]),
        ("[index]\nmax_class = 'top'", ["`index.max_class`", '"public"']),
        ("[honcho]\nowner = 'me'", ["`honcho`", "`url`"]),
        (HONCHO + "[honcho.workspaces]\nuntrusted = 'bot'", ["different"]),
        (HONCHO + "[honcho.workspaces]\nfleat = 'x'", ["`honcho.workspaces.fleet`"]),
        ("[memory\n", ["line 1"]),
        (b"\n# Z\xfcrich\n", ["line 2", "UTF-8"]),
    ],
)
def test_a_bad_setting_names_the_file_the_key_and_the_nearest_key(tmp_path, content, parts):
    with pytest.raises(Misconfigured) as caught:
        load(tmp_path, content)
    assert all(part in caught.value.text for part in ["memoryd.toml", *parts]), caught.value.text


def test_honchos_defaults_and_key_files(tmp_path, monkeypatch):
    (tmp_path / "credentials").mkdir()
    (tmp_path / "credentials" / "fleet-key").touch()
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path / "credentials"))
    honcho = load(tmp_path, HONCHO + "key_file = 'key'\n[honcho.key_files]\nfleet = 'fleet-key'").honcho
    assert (honcho.workspaces.trusted, honcho.workspaces.untrusted) == ("bot", "bot-untrusted")
    assert honcho.key_files.trusted == str(tmp_path / "key")
    assert honcho.key_files.fleet == str(tmp_path / "credentials" / "fleet-key")


def test_the_soul_starts_from_the_owners_starter_once(stopped):
    stopped.configure("[memory]\nsoul_starter = 'starter.md'")
    (stopped.home / "starter.md").write_text("Be brief.\n")
    assert stopped.start().client.block().text.startswith("Be brief.\n\n# memory.md")
    (stopped.home / "starter.md").unlink()
    assert stopped.restart().client.block().text.startswith("Be brief.")
