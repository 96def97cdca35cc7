"""Drives a headless Chromium through its debugging pipe: the few steps that the page's tests need."""
import base64
import json
import os
import pathlib
import subprocess

FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync", "--remote-debugging-pipe", "--user-data-dir=browser",
]


class Browser:
    def __init__(self):
        # Chromium's sandbox cannot start as root.
        flags = FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)
        # It reads commands from descriptor 3, and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >browser.log 2>&1', "sh", "chromium", *flags],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.unread = b""
        self.serial = 0
        self.session = {}
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ["Page", "Runtime", "Network", "Log"]:
            self.call(domain + ".enable")
        self.resize(1360, 900)

    def __enter__(self):
        return self

    def __exit__(self, *problem):
        self.process.stdin.close()
        self.process.wait()

    def receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium ended: " + pathlib.Path("browser.log").read_text()
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **parameters):
        self.serial += 1
        request = {"id": self.serial, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.serial:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def open(self, path):
        self.events.clear()
        loader = self.call("Page.navigate", url=pathlib.Path(path).resolve().as_uri())["loaderId"]
        self.call("Page.setLifecycleEventsEnabled", enabled=True)
        while ("load", loader) not in [(step["name"], step["loaderId"]) for step in self.seen("Page.lifecycleEvent")]:
            self.receive()

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, (expression, reply)
        return reply["result"].get("value")

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((node) => node.textContent)")

    def click(self, selector, text=""):
        """With the mouse, on the first match that contains the text."""
        place = self.evaluate(f"""{{
            const node = [...document.querySelectorAll({json.dumps(selector)})]
                .find((each) => each.textContent.includes({json.dumps(text)}));
            node.scrollIntoView({{block: "center"}});
            const box = node.getBoundingClientRect();
            ({{x: box.x + box.width / 2, y: box.y + box.height / 2}})
        }}""")
        for step in ["mousePressed", "mouseReleased"]:
            self.call("Input.dispatchMouseEvent", type=step, button="left", clickCount=1, **place)
        self.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def type(self, selector, text):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).select()")
        self.call("Input.insertText", text=text)

    def screenshot(self, name):
        """Of the whole page, if $SCREENSHOTS names a folder."""
        if folder := os.environ.get("SCREENSHOTS"):
            self.evaluate("scrollTo(0, 0)")
            area = self.call("Page.getLayoutMetrics")["cssContentSize"] | {"scale": 1}
            picture = self.call("Page.captureScreenshot", captureBeyondViewport=True, clip=area)
            pathlib.Path(folder, name + ".png").write_bytes(base64.b64decode(picture["data"]))
