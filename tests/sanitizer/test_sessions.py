"""A secret that one text of a session gives away is masked in the others."""

from tests.faults.rig import Rig, turn

VALUE = "k3Jx9Qm2Vb7Lp0Zr" + "5Tn8Wd4Hs6Yc1Fg2"
OTHER = VALUE[::-1]


def test_a_value_is_in_no_file_whether_the_prompt_or_a_cause_named_it(tmp_path):
    prompt = f"DB_PASSWORD={VALUE}"
    with Rig(tmp_path / "home") as rig:
        rig.start().ask(op="recall", session="a", query=prompt, automatic=True)
        rig.ask(op="recall", session="a", query=f"where else is {VALUE}")
        for cause in (f"WebSearch: has {VALUE} leaked", f"Bash: curl a.example?token={OTHER}"):
            rig.ask(op="mark", session="a", untrusted=True, cause=cause)
        rig.ask(turn("a", prompt, reply=f"I set it to `{VALUE}`, and sent {OTHER}"))
        rig.ask(turn("a", "What was it?", reply=VALUE))
        rig.ask(turn("b", f"Use {OTHER}", reply=f"I wrote API_KEY={OTHER}"))
    stored = "".join(path.read_text() for path in (tmp_path / "home").rglob("*.jsonl"))
    assert "WebSearch: has [masked secret-assigned] leaked" in stored
    assert "where else is [masked secret-assigned]" in stored
    assert VALUE not in stored
    assert OTHER not in stored
