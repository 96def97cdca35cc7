"""visit.py BROWSER few|all: uses the pages that pages.bash made. invent.py says what the large one holds."""
import os
import sys

sys.dont_write_bytecode = True
import morning  # noqa: E402
from browser import DESKTOP, PHONE, Browser  # noqa: E402
from morning import PATHS, expect  # noqa: E402


def check_quiet(browser):
    """No error, no script from a name, and no request but that for the page."""
    expect(browser.evaluate("[window.problem, window.attacked, document.images.length, document.scripts.length,"
                            "performance.getEntriesByType('resource').length]"), [None, None, 0, 2, 0])
    shown = browser.evaluate("document.querySelector('main').innerText")
    expect([word for word in ["NaN", "undefined", "null", "Infinity", "[object"] if word in shown], [])


def visit_small(browser):
    browser.open("small.html")
    assert browser.texts("h1")[0].endswith("of the work that instrumented files counted.")
    expect(browser.texts("#action-list"), ["Nothing."])
    expect(browser.texts(PATHS)[0], "<b>program")
    browser.type("#filter", "/opt/shop/<b>program")
    browser.click(PATHS)
    assert browser.texts(".details li")[0].startswith("reads_pc (0x")
    assert "reads-own-pcNext: Nothing. A copy could break" in browser.texts("#reasons")[0]
    check_quiet(browser)
    for name, ending in [("counting", 'rewrote 2 of 3 files in the mode "instrument".'),
                         ("empty", "without a profile.")]:
        browser.open(name + ".html")
        assert browser.texts("h1")[0].endswith(ending), browser.texts("h1")
        expect(browser.texts(".tile .estimate"), [])
        check_quiet(browser)


def visit_released(browser):
    browser.open("released.html")
    assert browser.texts("h1")[0].startswith("This undated run failed on 1 file (cut-tar)")
    browser.click(PATHS, "libLLVM")
    expect(browser.texts("#rows .open .absent"), ["–"])
    assert "This report does not say where." in browser.texts(".heat > span")
    browser.screenshot("released")
    check_quiet(browser)
    browser.open("since-released.html")
    assert "No longer in the batch" in browser.texts("#change-list .tag")
    check_quiet(browser)


def visit_measured(browser):
    browser.open("measured.html")
    assert browser.texts("h1")[0].endswith("held back 1 slower output, and measured 25.0% less CPU time in 1 of 3 "
                                           "commands but 20.0% more CPU time in 1 of 3 commands.")
    expect(browser.texts(".measurement h3"),
           ["Faster: 25.0% less CPU time", "No clear difference", "Slower: 20.0% more CPU time", "Not raced"])
    expect(browser.texts(".measurement strong")[0], "0.750 of the originals' CPU time (0.720 to 0.780)")
    expect(browser.texts(".measurement .code")[0], "<b>work")
    expect(browser.evaluate("[-0.0004, -0.0006].map(signedPercent)"), ["0%", "−0.1%"])
    expect(browser.texts("#action-list h3"), ["Held back, since it made a command slower"])
    browser.screenshot("measured")
    check_quiet(browser)


def visit_packages(browser):
    browser.open("packages.html")
    assert browser.texts("#counts")[0].startswith("3 packages: 1 repacked, 1 new version only, 1 unchanged. 3 files: ")
    assert "1 package: c.deb" in browser.texts("#reasons summary")
    assert "2 .whl" in browser.texts("#reasons")[0]
    assert "as b1.deb, with the original files" in browser.texts("#rows .reason")
    browser.click(PATHS, "a.deb")
    assert "200,000 taken branches" in "".join(browser.texts("#rows .details"))
    browser.screenshot("packages")
    check_quiet(browser)


def check_large_table(browser):
    expect(browser.texts("#range"), ["1–25 of 10,000"])
    expect(browser.texts(PATHS)[:3], ["usr/lib/lib00000.so", "usr/lib/lib00002.so", "usr/lib/lib00003.so"])
    browser.click("th button", "Taken branches")
    expect(browser.texts("#rows tr:first-child td")[4], "−70.0%")
    browser.click("th button", "Taken branches")
    expect(browser.texts("#rows tr:first-child td")[4], "−30.0%")
    browser.click("#chips button", "failed")
    expect(browser.texts("#range"), ["1–21 of 21"])
    browser.type("#filter", "(.*")
    expect(browser.texts("#range"), ["No file matches."])


def check_large_lists(browser):
    expect(browser.texts("#change-list .tag"), [
        "Estimates got worse", "Estimates got better", "Newly failed", "A new build", "Another output",
        "New in the batch", "No longer in the batch"])
    browser.click("#change-list button", "lib00004")
    assert "section 7 lies outside the file" in "".join(browser.texts("#rows .details"))
    expect(browser.texts("#reasons h4 .code"), ["exception-table", "reads-own-pc", "undecodable"])


def check_names(browser):
    browser.click("th button", "Heat")
    for name in ["</script><script>window.attacked = 1</script>", '<img src=x onerror="window.attacked = 1">',
                 "<!--<script>", "__proto__", "gpj.\\u{202e}exe\\u{a}\\u{1b}[2J\u2028", "long" * 250]:
        browser.click(PATHS, name)
        assert name in browser.texts(".details li"), name


def visit_large(browser):
    browser.open("large.html")
    assert browser.evaluate("document.querySelectorAll('*').length") < 2000, "the page grows with the report"
    check_large_table(browser)
    check_large_lists(browser)
    check_names(browser)
    check_quiet(browser)
    browser.resize(*PHONE)
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), "a phone must scroll sideways"


def take_pictures(name):
    for dark in [False, True]:
        with Browser(name, dark) as browser:
            for size in [DESKTOP, PHONE]:
                browser.open("morning.html", size)
                browser.click(PATHS, morning.SQLITE)
                browser.screenshot("morning")


def main():
    name, is_whole = sys.argv[1], sys.argv[2] == "all"
    with Browser(name) as browser:
        for check in morning.ALL if is_whole else morning.FEW:
            browser.open("morning.html")
            check(browser)
            check_quiet(browser)
        if is_whole:
            for visit in [visit_small, visit_released, visit_measured, visit_packages, visit_large]:
                visit(browser)
    if os.environ.get("SCREENSHOTS"):
        take_pictures(name)


main()
