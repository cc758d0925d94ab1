"""A page of Playwright's browser that Playwright does not watch.

Playwright has each message between a page and its kernel copied to it, which makes moving a file several times slower.
"""

import json
import time

from tests.browser.harness import PATIENCE


class BarePage:
    """It saves downloads in `folder`. Playwright leaves alone the pages of a context that it did not make."""

    def __init__(self, browser, folder):
        self._tools, self._replies = browser.new_browser_cdp_session(), []
        self._context = self._tools.send("Target.createBrowserContext")
        self._tools.send(
            "Browser.setDownloadBehavior", self._context | {"behavior": "allow", "downloadPath": str(folder)}
        )
        window = {"url": "about:blank", "width": 1280, "height": 1100}
        self._session = self._tools.send(
            "Target.attachToTarget", self._tools.send("Target.createTarget", self._context | window)
        )
        self._tools.on("Target.receivedMessageFromTarget", lambda event: self._replies.append(event["message"]))

    def send(self, method, **params):
        """A command of Chrome's DevTools protocol."""
        message = json.dumps({"id": 1, "method": method, "params": params})
        self._tools.send("Target.sendMessageToTarget", self._session | {"message": message})
        pause = 0.001
        while True:
            while self._replies:
                if "id" in (reply := json.loads(self._replies.pop())):
                    assert "error" not in reply and "exceptionDetails" not in reply["result"], reply
                    return reply["result"]
            time.sleep(pause := min(2 * pause, 0.05))
            self._tools.send("Browser.getVersion")  # Playwright hands over events only during a call

    def evaluate(self, script):
        return self.send("Runtime.evaluate", expression=script, userGesture=True)["result"]

    def wait(self, condition):
        """Until a JavaScript expression is true."""
        look = f"function look(done) {{ ({condition}) ? done(true) : setTimeout(look, 25, done); }}"
        limit = f"new Promise((done) => setTimeout(done, {PATIENCE * 1000}))"
        reply = self.send(
            "Runtime.evaluate", expression=f"Promise.race([new Promise({look}), {limit}])", awaitPromise=True
        )
        assert reply["result"].get("value"), f"{condition} did not come about"

    def set_files(self, field, *paths):
        """`field` is the script that gives an input of files."""
        self.send("DOM.setFileInputFiles", objectId=self.evaluate(field)["objectId"], files=list(map(str, paths)))

    def close(self):
        self._tools.send("Target.disposeBrowserContext", self._context)
