"""Tabs that are really hidden and shown. Playwright tells each tab of its own that it is always in front."""

import json

from tests.service import wait_for


class Tab:
    """A tab of the browser's first window, which Playwright leaves alone."""

    def __init__(self, browser, address):
        self._devtools = devtools = browser.new_browser_cdp_session()
        self._target = devtools.send("Target.createTarget", {"url": address})
        self._session = devtools.send("Target.attachToTarget", self._target)
        self._answers = {}
        devtools.on("Target.receivedMessageFromTarget", self._take)

    def _take(self, event):
        message = json.loads(event["message"])
        self._answers[message.get("id")] = message

    def _send(self, method, **params):
        id = len(self._answers) + 1
        message = json.dumps({"id": id, "method": method, "params": params})
        self._devtools.send("Target.sendMessageToTarget", self._session | {"message": message})
        # Playwright hands over events only during a call.
        return wait_for(lambda: self._devtools.send("Browser.getVersion") and self._answers.get(id))

    def run(self, script):
        answer = self._send("Runtime.evaluate", expression=script, returnByValue=True)
        return answer.get("result", {}).get("result", {}).get("value")

    def until(self, script):
        return wait_for(lambda: self.run(script))

    def press(self, button, row):
        """Presses a button in the row that holds some words."""
        self.until(f"""document.readyState === "complete" && [...document.querySelectorAll(".item button")]
            .filter((button) => button.closest(".item").textContent.includes({row!r}))
            .filter((button) => button.textContent.trim() === {button!r})
            .some((button) => (button.click(), true))""")

    def type_over(self, text):
        self.run("document.activeElement.select()")
        self._send("Input.insertText", text=text)

    def show(self, instead_of):
        self._devtools.send("Target.activateTarget", self._target)
        self.until("!document.hidden")
        instead_of.until("document.hidden")

    def close(self):
        self._devtools.send("Target.closeTarget", self._target)
