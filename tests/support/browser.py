"""Drives the flame graph page in a real browser, as a user would: by pointer and keys."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.firefox.service import Service as FirefoxService

from .processes import wait_until

ROW_HEIGHT = 20
OFFLINE = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage"
)


def start_chromium(*flags):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in [*OFFLINE.split(), "--window-size=1300,800", *sandbox, *flags]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


def start_firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    for flag in "--headless", "--width=1300", "--height=800":
        options.add_argument(flag)
    service = FirefoxService(shutil.which("geckodriver"), log_path=os.devnull)
    return webdriver.Firefox(service=service, options=options)


class Page:
    """A place in the graph is a level, 0 for the root, and a part of the width."""

    def __init__(self, driver, path, fragment=""):
        self.driver = driver
        if fragment:
            driver.get("about:blank")  # or the page that is open would only move to it
        self._log()
        driver.get(path.resolve().as_uri() + fragment)
        self.wait_until_ready()

    def wait_until_ready(self):
        wait_until(lambda: self.run("return document.body.ariaBusy") == "false" or self.check())
        self.settle()

    def _log(self):
        """Firefox's driver keeps none."""
        return self.driver.get_log("browser") if self.driver.name != "firefox" else []

    def check(self):
        """The page has logged nothing, but for a warning that colour() causes."""
        log = [entry["message"] for entry in self._log()]
        assert not [message for message in log if "getImageData" not in message]

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def settle(self):
        self.run("return new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return " ".join(self.find(selector).text.split())

    def switch(self, text):
        return self.driver.find_element(By.XPATH, f"//aside//label[contains(., '{text}')]")

    def row(self, text):
        """A switch with its figure and its buttons."""
        return self.switch(text).find_element(By.XPATH, "..")

    def figure(self, text):
        return self.row(text).find_element(By.CLASS_NAME, "figure").text

    def drag(self, start, end):
        """Over the strip of time, between two parts of its width."""
        box, actions = self.find("#track").rect, ActionChains(self.driver, duration=0)
        pointer = actions.w3c_actions.pointer_action
        pointer.move_to_location(box["x"] + start * box["width"], box["y"] + 9).pointer_down()
        pointer.move_to_location(box["x"] + end * box["width"], box["y"] + 9).pointer_up()
        actions.perform()

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()
        return self.text("#status")

    def _on_canvas(self, level, across):
        box = self.find("#canvas").rect
        y = (level + 0.5) * ROW_HEIGHT
        hanging = self.find("#bottomUp").is_selected()
        return box, int(across * box["width"]), int(y if hanging else box["height"] - y)

    def _pointing(self, level, across):
        box, x, y = self._on_canvas(level, across)
        actions = ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(box["x"] + x, box["y"] + y)
        return actions

    def point(self, level, across):
        """Returns the status line."""
        self._pointing(level, across).perform()
        return self.text("#status")

    def click(self, level, across):
        self._pointing(level, across).click().perform()

    def colour(self, level, across):
        """Of the box's upper edge, where there is no text."""
        _, x, y = self._on_canvas(level, across)
        script = "return [...arguments[0].getContext('2d').getImageData(...arguments[1]).data]"
        return tuple(self.run(script, self.find("#canvas"), [x, y - ROW_HEIGHT // 2, 1, 1])[:3])
