"""Chromium, pointed at a real server on loopback."""

import json
import os
import shutil
import socket
import threading
import time

import pytest


class Server:
    """Can be stopped, and started again on the same port."""

    def __init__(self, service):
        self._service, self._port = service, 0
        self.start()
        self.url = f"http://127.0.0.1:{self._port}"

    def start(self):
        import uvicorn

        from vitrify.api.app import create_app

        listener = socket.create_server(("127.0.0.1", self._port))
        self._port = listener.getsockname()[1]
        self._server = uvicorn.Server(uvicorn.Config(create_app(self._service), log_config=None))
        self._thread = threading.Thread(target=self._server.run, args=([listener],))
        self._thread.start()
        while not self._server.started and self._thread.is_alive():
            time.sleep(0.01)

    def stop(self):
        self._server.should_exit = True
        self._thread.join()


class Tab:
    """What a user can do and see."""

    def __init__(self, driver, url):
        self.driver, self.url = driver, url

    def until(self, condition):
        from selenium.common import StaleElementReferenceException, TimeoutException
        from selenium.webdriver.support.wait import WebDriverWait

        wait = WebDriverWait(self.driver, 60, 0.05, [StaleElementReferenceException])
        try:
            return wait.until(lambda _: condition())
        except TimeoutException:
            pytest.fail(f"the page shows:\n{self.text}\n{self.driver.get_log('browser')}")

    @property
    def text(self):
        return self.driver.execute_script("return document.body.innerText")

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def see(self, *texts):
        self.until(lambda: all(text in self.text for text in texts))

    def go(self, route, *texts):
        self.driver.get(f"{self.url}/#/{route}")
        self.see(*texts)

    def press(self, text):
        """With the keyboard."""

        def press_if_there():
            path = f"//main//*[self::a or self::button][normalize-space()='{text}']"
            for control in self.driver.find_elements("xpath", path):
                control.send_keys("\n")
                return True
            return False

        self.until(press_if_there)

    def enter(self, name, value):
        (control,) = self.until(lambda: self.all(f"[name={name}]"))
        if control.get_attribute("type") == "file":
            control.send_keys(str(value))
        else:
            self.driver.execute_script("arguments[0].value = arguments[1]", control, value)

    def sign_in(self, key):
        self.driver.execute_script("sessionStorage.clear()")
        self.driver.get(self.url)
        self.enter("key", key)
        self.press("Sign in")

    def keep_picture(self, name):
        """With VITRIFY_TEST_SCREENSHOTS set to a folder, saves the whole page there."""
        if folder := os.environ.get("VITRIFY_TEST_SCREENSHOTS"):
            height = self.driver.execute_script("return document.documentElement.scrollHeight")
            self.resize(1440, height)
            time.sleep(0.5)
            self.driver.save_screenshot(f"{folder}/{name}.png")
            self.resize(1440, 810)

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def requested_urls(self):
        events = (
            json.loads(line["message"])["message"] for line in self.driver.get_log("performance")
        )
        return [
            event["params"]["request"]["url"]
            for event in events
            if event["method"] == "Network.requestWillBeSent"
        ]


@pytest.fixture(scope="session")
def chromium():
    from selenium import webdriver

    programs = [shutil.which(name) for name in ("chromium", "chromedriver")]
    assert all(programs), "these tests need chromium and chromedriver on the PATH"
    options = webdriver.ChromeOptions()
    options.binary_location = programs[0]
    for flag in ("headless", "disable-gpu", "disable-quic", "disable-component-update"):
        options.add_argument(f"--{flag}")
    for flag in ("disable-background-networking", "disable-sync", "disable-dev-shm-usage"):
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(programs[1])) as driver:
        yield driver


@pytest.fixture
def server(service):
    from vitrify.usecases.keys import set_up_admin_key

    set_up_admin_key(service)
    server = Server(service)
    yield server
    server.stop()


@pytest.fixture
def admin(service, server):
    """A client of that server."""
    import httpx2

    headers = {"Authorization": f"Bearer {service.settings.admin_key.get_secret_value()}"}
    with httpx2.Client(base_url=server.url, headers=headers, timeout=90, trust_env=False) as client:
        yield client


@pytest.fixture
def tab(chromium, service, server):
    """Signed in as an admin. Fails on any request off the service, and on any console error.

    Chromium logs every refusal as an error, so a test lists those it means in `tab.refusals`.
    """
    tab = Tab(chromium, server.url)
    tab.refusals = []
    tab.resize(1440, 810)
    tab.requested_urls()
    chromium.get_log("browser")
    chromium.get(server.url)
    tab.sign_in(service.settings.admin_key.get_secret_value())
    tab.see("Sign out")
    yield tab
    chromium.get("about:blank")
    messages = [
        line["message"] for line in chromium.get_log("browser") if line["level"] == "SEVERE"
    ]
    assert [text for text in messages if not any(meant in text for meant in tab.refusals)] == []
    urls = tab.requested_urls()
    assert urls
    own = (f"{server.url}/", f"blob:{server.url}/", "data:")
    assert [url for url in urls if not url.startswith(own)] == []
