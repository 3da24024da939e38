"""A real browser for the review's benchmarks."""

import json
import shutil
import subprocess
import tempfile
from contextlib import contextmanager

import psutil
from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

WINDOW = {"width": 1440, "height": 900}
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@contextmanager
def new_page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[LOOPBACK_ONLY]
        )
        page = browser.new_page(viewport=WINDOW)
        page.set_default_timeout(120_000)
        yield page


class BarePage:
    """Without Playwright, which has the page's process keep a record of every request."""

    def __init__(self, process, socket, address):
        self._process, self._socket, self._session = process, socket, {}
        target = self.send("Target.createTarget", url=address, newWindow=True, **WINDOW)
        self._session = self.send("Target.attachToTarget", flatten=True, **target)

    def send(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params} | self._session))
        return next(one for one in map(json.loads, self._socket) if "id" in one)["result"]

    def evaluate(self, expression):
        options = {"awaitPromise": True, "returnByValue": True}
        return self.send("Runtime.evaluate", expression=expression, **options)["result"]["value"]

    def memory(self):
        """The script's heap in MB, the document's nodes, and the whole process in MB."""
        self.send("HeapProfiler.collectGarbage")
        children = self._process.children(recursive=True)
        renderers = [one for one in children if "--type=renderer" in " ".join(one.cmdline())]
        return [
            f"{self.send('Runtime.getHeapUsage')['usedSize'] / 2**20:.1f}",
            self.send("Memory.getDOMCounters")["nodes"],
            max(one.memory_info().rss for one in renderers) // 2**20,
        ]


@contextmanager
def bare_page(address):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        flags = ["--headless", "--no-sandbox", "--remote-debugging-port=0", LOOPBACK_ONLY]
        command = ["chromium", *flags, f"--user-data-dir={profile}"]
        process = psutil.Popen(command, stderr=subprocess.PIPE, text=True)
        try:
            endpoint = next(line for line in process.stderr if "ws://" in line).split()[-1]
            process.stderr.close()
            with connect(endpoint, proxy=None, ping_interval=None) as socket:
                yield BarePage(process, socket, address)
        finally:
            process.terminate()
            process.wait()
