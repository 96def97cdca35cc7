"""Drives a headless Chromium or Firefox through Selenium: the few steps that the page's tests need."""
import os
import pathlib
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service as ChromiumService
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.firefox.service import Service as FirefoxService
from selenium.webdriver.support.wait import WebDriverWait

DESKTOP = (1280, 900)
PHONE = (390, 800)
PATIENCE = 60
# Chromium's toolbar is a page too, and even unseen it costs more than the one under test. --app hides the rest.
UNUSED_FEATURES = ["BackForwardCache", "RenderDocument", "SpareRendererForSitePerProcess", "PreloadTopChromeWebUI",
                   "InitialWebUI", "WebUIReloadButton", "WebUILocationBar", "WebUIOmniboxPopup", "WebUIOmniboxAimPopup",
                   "WebUIOmniboxFullPopup"]


def start_chromium(dark):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = ["--headless", "--disable-gpu", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND",
             "--disable-features=" + ",".join(UNUSED_FEATURES), "--app=data:,",
             "--hide-scrollbars", f"--blink-settings=preferredColorScheme={0 if dark else 1}"]
    # Chromium's sandbox cannot start as root.
    for flag in flags + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    return webdriver.Chrome(options=options, service=ChromiumService(shutil.which("chromedriver")))


def start_firefox(dark):
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)
    options.set_preference("dom.ipc.processPrelaunch.enabled", False)
    options.set_preference("layout.css.prefers-color-scheme.content-override", 0 if dark else 1)
    # Its toolbar would not let a window be as narrow as a phone.
    options.set_preference("toolkit.legacyUserProfileCustomizations.stylesheets", True)
    profile = pathlib.Path(f"firefox-{dark}").resolve()
    (profile / "chrome").mkdir(parents=True, exist_ok=True)
    (profile / "chrome/userChrome.css").write_text(
        ":root { min-width: 0 !important } #navigator-toolbox { display: none !important }")
    options.add_argument("-profile")
    options.add_argument(str(profile))
    return webdriver.Firefox(options=options, service=FirefoxService(shutil.which("geckodriver")))


class Browser:
    def __init__(self, name, dark=False):
        self.name = name
        self.visits = 0
        self.scheme = "dark" if dark else "light"
        self.driver = {"chromium": start_chromium, "firefox": start_firefox}[name](dark)

    def __enter__(self):
        return self

    def __exit__(self, *problem):
        self.driver.quit()

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script("return " + expression, *arguments)

    def await_true(self, expression, *arguments):
        WebDriverWait(self.driver, PATIENCE, 0.02).until(lambda _: self.evaluate(expression, *arguments), expression)

    def resize(self, width, height):
        if self.name == "chromium":
            self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                        {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        else:
            self.driver.set_window_size(width, height)
        self.await_true("innerWidth === arguments[0]", width)

    def watch_for_errors(self):
        """One while the page loads would have left its last part empty."""
        assert self.texts("#run-facts h3"), "the page's script stopped"
        self.evaluate("void addEventListener('error', (event) => { window.problem = event.message; })")

    def open(self, path, size=DESKTOP):
        """Afresh: the query makes the address a new one."""
        self.visits += 1
        self.resize(*size)
        self.driver.get(f"{pathlib.Path(path).resolve().as_uri()}?{self.visits}")
        self.watch_for_errors()

    def reload(self):
        self.driver.refresh()
        self.watch_for_errors()

    def back(self):
        self.driver.back()

    def texts(self, selector):
        return self.evaluate("[...document.querySelectorAll(arguments[0])].map((node) => node.textContent)", selector)

    def find(self, selector, text=""):
        """The first match that contains the text."""
        node = self.evaluate("[...document.querySelectorAll(arguments[0])]"
                             ".find((each) => each.textContent.includes(arguments[1]))", selector, text)
        assert node, f"no {selector} has {text!r}"
        return node

    def scroll_to(self, selector, text=""):
        node = self.find(selector, text)
        self.evaluate("arguments[0].scrollIntoView({block: 'center'})", node)
        return node

    def click(self, selector, text=""):
        self.scroll_to(selector, text).click()

    def press(self, keys):
        """On whatever has the focus."""
        ActionChains(self.driver).send_keys(keys).perform()

    def type(self, selector, text):
        """In place of what the field holds. Each key costs a frame, so all but the last are pasted."""
        self.evaluate("[arguments[0].focus(), arguments[0].select(),"
                      "document.execCommand('insertText', false, arguments[1])]", self.find(selector), text[:-1])
        self.press(text[-1])

    def is_in_view(self, node):
        """Whole, and not under the header."""
        return self.evaluate("""((box) => box.width > 0 && box.left >= 0 && box.right <= innerWidth &&
            box.top >= Math.max(document.querySelector('header').getBoundingClientRect().bottom, 0) - 1 &&
            box.bottom <= innerHeight)(arguments[0].getBoundingClientRect())""", node)

    def screenshot(self, name):
        """Of the whole page, if $SCREENSHOTS names a folder."""
        if folder := os.environ.get("SCREENSHOTS"):
            width, height = self.evaluate("[innerWidth, innerHeight]")
            path = str(pathlib.Path(folder, f"{name}-{self.name}-{width}-{self.scheme}.png"))
            self.evaluate("scrollTo(0, 0)")
            if self.name == "firefox":
                self.driver.save_full_page_screenshot(path)
                return
            self.resize(width, self.evaluate("document.documentElement.scrollHeight"))
            self.driver.save_screenshot(path)
            self.resize(width, height)
