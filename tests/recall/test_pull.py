"""What `bxctl model pull` asks of the hub."""

import re

import pytest

from boxmaker.bxcore.errors import Failure
from boxmaker.bxctl.commands import model

hub = pytest.importorskip("huggingface_hub")


@pytest.mark.parametrize(("name", "pinned"), [(model.DEFAULT_MODEL, "[0-9a-f]{40}"), ("ada/other", "None")])
def test_the_default_model_comes_at_one_commit_and_another_as_it_is_today(
    monkeypatch, tmp_path, name, pinned
):
    asked, readme = [], tmp_path / "README.md"
    readme.touch()
    monkeypatch.setattr(hub, "list_repo_files", lambda _, revision: asked.append(revision) or [readme.name])
    monkeypatch.setattr(hub, "hf_hub_download", lambda *_, revision: asked.append(revision) or readme)
    with pytest.raises(Failure, match="has no tokenizer"):
        model.pull(name)
    assert asked[0] == asked[1] and re.fullmatch(pinned, str(asked[0]))
