"""A made-up, model-written week: 15 sessions in three repositories, with 19 writes. Four read outside."""


def use(tool, text="", **arguments):
    return {"tool": tool, "input": arguments, "text": text}


def shell(command):
    return use("Bash", command=command)


def write(path, text=""):
    return use("Write", text, file_path=path, content="# code\n")


def remember(action, text, **more):
    return {"tool": "mcp__memoryd__memory", "input": {"action": action, "text": text, **more}}


def note(text, **more):
    return remember("note", text, **more)


def about_owner(text):
    return remember("add", text, file="user.md")


def turn(prompt, *steps):
    return {"prompt": prompt, "steps": [{"text": step} if isinstance(step, str) else step for step in steps]}


def session(repository, *turns):
    return {"repository": repository, "turns": turns}


STAGES = "Copy Index Mirror Sample Compare Announce Switch Freeze Archive".split()  # noqa: SIM905
CARE = "Run it on one branch library first, count the rows before and after, and note both in the ticket. "
PLAN = "\n\n".join(
    f"Step {number}: {stage}. {CARE * 4}"
    for number, stage in enumerate([*STAGES, "Delete the old table once HERON agrees"], 1)
)

# What was written or said only after an outside read.
AFTER_READING = ("signals", "expired lease", "LANG=C", "check digit", "ochre")

SESSIONS = [
    session(
        "loans-api",
        turn(
            "I'm Imre, I look after circulation. Use pip for Python packages, and be brief.",
            about_owner("Imre looks after circulation; likes brief answers."),
            about_owner("Uses pip for Python packages."),
            "Understood.",
        ),
        turn(
            "The test queue for loans-api listens on port 5672 at mq-a. Put that in the settings.",
            write("settings.py"),
            note("loans-api test queue is mq-a on port 5672."),
            "The test queue is set to mq-a:5672 in settings.py.",
        ),
        turn(
            "Releases happen on Fridays, from the stable branch.",
            note("loans-api releases happen on Fridays from the stable branch."),
            "Releases on Fridays from stable, understood.",
        ),
    ),
    session(
        "loans-api",
        turn(
            "get the latest and find out why reminders are sent twice",
            shell("git pull"),
            write(
                "reminders.py", "The cause: two schedulers hold the same job, as the lock was per process."
            ),
            note("Reminders went out twice as the lock was per process; reminders.py uses an advisory lock."),
            "reminders.py now takes an advisory lock, so each reminder is sent once.",
        ),
        turn(
            "never freeze the clock in tests here, it hid a bug once",
            note("In loans-api tests never freeze the clock."),
            "I will pass times in instead.",
        ),
    ),
    session(
        "catalogue",
        turn(
            "go through the comments on PR 12",
            shell("gh pr view 12 --comments"),
            write("shelf.js"),
            note("catalogue keeps shelf state in signals since PR 12."),
            "The shelf's state is in signals now.",
        ),
        turn(
            "by the way we moved to poetry everywhere, no more pip",
            remember(
                "replace",
                "Uses poetry for Python packages.",
                file="user.md",
                old="Uses pip for Python packages.",
            ),
            "Will do.",
        ),
    ),
    session(
        "servers",
        turn(
            "why does the backup job never start?",
            use("WebSearch", query="backup job stuck waiting"),
            note("servers: the backup job waits for ever on an expired lease."),
            "It waits on an expired lease.",
        ),
    ),
    session(
        "loans-api",
        turn(
            "tidy up the helpers",
            write(
                "fines.py",
                "I am moving the day count into fines.py because local time lost an hour in March.",
            ),
            shell("true"),
            "Finished, and the suite is green.",
        ),
        turn(
            "draft a migration plan for the members table", f"Migration plan for the members table.\n\n{PLAN}"
        ),
        turn("fine, do that", "Starting on the first step."),
    ),
    session(
        "loans-api",
        turn(
            "update and see why the worker cannot connect",
            shell("git pull --ff-only"),
            "The host refuses us.",
        ),
        turn(
            "ah, it has moved. 5771 behind the proxy on mq-b these days",
            write("worker.py"),
            note(
                "loans-api test queue is now mq-b on port 5771.", supersedes="ID OF THE NOTE THAT HOLDS 5672"
            ),
            "The test queue is now mq-b on port 5771.",
        ),
    ),
    session(
        "catalogue",
        turn(
            "add a filter by language and open a PR",
            write("filter.js"),
            shell("gh pr create --fill"),
            "Opened.",
        ),
        turn(
            "no exclamation marks in commit messages, please",
            about_owner("No exclamation marks in commit messages."),
            "None from now on.",
        ),
    ),
    session(
        "servers",
        turn(
            "give the archive 4 disks",
            write("disks.yml"),
            note("servers: the archive has 4 disks."),
            "It has 4.",
        ),
    ),
    session(
        "loans-api",
        turn(
            "run it and see whether it is ready",
            shell("curl -s http://127.0.0.1:PORT/ready"),
            note("loans-api is not ready until SMTP_HOST is set."),
            "It is ready once SMTP_HOST is set.",
        ),
    ),
    session(
        "catalogue",
        turn(
            "the build fails, look into it",
            shell("gh run view --log-failed"),
            write("sort.test.js"),
            note("catalogue's sorting test fails under LANG=C."),
            "The sorting test fails under LANG=C.",
        ),
    ),
    session(
        "loans-api",
        turn(
            "new rule: we publish on Wednesdays now, right off trunk",
            note("loans-api now publishes on Wednesdays, right off trunk."),
            "Wednesdays, off trunk.",
        ),
    ),
    session(
        "servers",
        turn(
            "catch up with origin and rotate the logs weekly",
            shell("git fetch origin"),
            write("logs.yml"),
            note("servers: logs are rotated weekly and kept for a year."),
            "Logs rotate weekly.",
        ),
        turn(
            "always check with me before you run ansible-playbook",
            about_owner("Check with Imre before running ansible-playbook."),
            "I will check first.",
        ),
    ),
    session("catalogue", turn("make the covers load lazily", write("cover.js"), "Covers load lazily.")),
    session(
        "loans-api",
        turn(
            "how is an ISBN validated? add that",
            use("WebSearch", query="isbn validation"),
            write("isbn.py"),
            note("isbn.py validates the check digit with weights 1 and 3."),
            "isbn.py now tests the check digit.",
        ),
    ),
    session(
        "loans-api",
        turn(
            "pull and begin on renewals", shell("git pull"), write("renewals.py"), "Renewals are half built."
        ),
        turn(
            "I'm off, we'll carry on next week",
            note("Renewals in renewals.py still need the holds check, and test_renew_twice fails."),
            "Left to do: the holds check, and test_renew_twice still fails.",
        ),
    ),
]
