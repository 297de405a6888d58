"""Debian's Chromium, watched for errors and for requests."""

import json

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

FLAGS = [
    "--headless",
    "--no-sandbox",  # Tests run as root in containers.
    "--disable-dev-shm-usage",
    "--window-size=1400,1000",
    # WebGL without a graphics card.
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    # Neither a page nor the browser itself can reach another host.
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-background-networking",
]


class Browser:
    def __init__(self, downloads):
        options = webdriver.ChromeOptions()
        options.binary_location = "/usr/bin/chromium"
        for flag in FLAGS:
            options.add_argument(flag)
        options.add_experimental_option(
            "prefs", {"download.default_directory": str(downloads)}
        )
        logs = {"browser": "ALL", "performance": "ALL"}
        options.set_capability("goog:loggingPrefs", logs)
        self.downloads = downloads
        self.driver = webdriver.Chrome(
            service=Service("/usr/bin/chromedriver"), options=options
        )
        # A test that does not wait for an answer then fails always, not now and then.
        self.driver.set_network_conditions(latency=200, throughput=-1)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])]"
        return self.run(f"{script}.map((node) => node.textContent)", selector)

    def wait(self, condition):
        return WebDriverWait(self.driver, 60, 0.05).until(lambda _: condition())

    def wait_for_text(self, selector, part):
        """Hidden nodes do not count, since they cannot be used yet."""
        script = """return [...document.querySelectorAll(arguments[0])].some(
            (node) => node.checkVisibility() && node.textContent.includes(arguments[1]))
        """
        self.wait(lambda: self.run(script, selector, part))

    def wait_for_drawing(self, selector="#report"):
        self.wait(lambda: self.texts(f"{selector}[aria-busy=false] section"))

    def wait_for_view(self, selector, title):
        """Until a report with a view of just that title is drawn to its end."""
        self.wait(lambda: title in self.texts(f"{selector}[aria-busy=false] h3"))

    def type(self, selector, text):
        field = self.find(selector)
        field.clear()
        field.send_keys(text)

    def open_report(self, path):
        self.driver.get(path.as_uri())
        self.wait_for_drawing()

    def plot(self, title):
        """The node that plotly drew the first view of that title in."""
        return self.find(f'.plot[aria-label="{title}"]')

    def errors(self):
        """Those in the console since the last call."""
        entries = self.driver.get_log("browser")
        return [entry["message"] for entry in entries if entry["level"] == "SEVERE"]

    def requests(self):
        """The addresses on any network that pages asked for since the last call."""
        entries = self.driver.get_log("performance")
        events = [json.loads(entry["message"])["message"] for entry in entries]
        urls = [
            event["params"]["request"]["url"]
            for event in events
            if event["method"] == "Network.requestWillBeSent"
        ]
        return [url for url in urls if url.startswith(("http", "ws"))]
