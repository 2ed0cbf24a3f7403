"""A service that learns from a scripted model. Each test has a project of its own."""

from itertools import count

from tests.tiering.server import completion

TABS = "Always indent the firmware with tabs, never with spaces."
TABS_RULE = "Indent the firmware with tabs."


def operation(text, *quotes, action="add", kind="rule", id="", loosens=False):
    return {"quotes": quotes, "action": action, "id": id, "kind": kind, "text": text, "loosens": loosens}


def lesson(*operations, title="", done="", open=""):
    return {"title": title, "done": done, "open": open, "operations": operations}


class Pupil:
    def __init__(self, service, model, project):
        self.service, self.model, self.project = service, model, project
        self._numbers = count(1)
        self.configure()

    def configure(self, options=""):
        (self.service.home / "jobs/learn.toml").write_text(
            f'schedule = "0 0 29 2 *"\nworker = "tiering"\ntask = "learn"\n[options]\n{options}\n'
            f'[options.model]\nurl = "{self.model.url}"\nname = "small"\n'
        )

    def say(self, user, reply="Done.", session=None, **fields):
        """Store a turn, by default in a new session, and return the session."""
        session = session or f"{self.project}-{next(self._numbers)}"
        turn = {"op": "turn", "session": session, "project": self.project, "user": user, "reply": reply}
        assert self.service.client.request(turn | {"from_owner": True} | fields).ok
        return session

    def learn(self, *operations, catch_up=False, **handover):
        self.model.answer = completion(lesson(*operations, **handover))
        return self.run(catch_up=catch_up)

    def run(self, **fields):
        return self.service.admin(op="job-run", name="learn", **fields).data

    def teach(self, said=TABS, text=TABS_RULE, **fields):
        session = self.say(said)
        self.learn(operation(text, said, **fields), title=text)
        return session

    @property
    def shown(self):
        return self.model.requests[-1][2]["messages"][-1]["content"]

    @property
    def brief(self):
        return self.service.client.brief(self.project).text

    @property
    def rules(self):
        return self.service.admin(op="rules", project=self.project).data

    def found(self, query):
        hits = self.service.client.recall("reader", query, limit=20).hits
        return [hit.text for hit in hits if hit.kind == "noted" and hit.project == self.project]
