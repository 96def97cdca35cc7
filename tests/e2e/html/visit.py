"""Uses the pages that page.sh made, as a reader would. invent.py says what the large one holds."""
import json
import sys

sys.dont_write_bytecode = True
from browser import Browser  # noqa: E402

PATHS = "#rows .image td:first-child .code"


def expect(actual, expected):
    assert actual == expected, f"{actual!r} is not {expected!r}"


def check_quiet(browser):
    """No error, no script from a name, and no request but that for the page."""
    expect(browser.seen("Runtime.exceptionThrown") + browser.seen("Log.entryAdded"), [])
    expect(browser.evaluate("[window.attacked, document.images.length, document.scripts.length]"), [None, 0, 2])
    expect(len(browser.seen("Network.requestWillBeSent")), 1)
    shown = browser.evaluate("document.querySelector('main').innerText")
    expect([word for word in ["NaN", "undefined", "null", "Infinity", "[object"] if word in shown], [])


def visit_real(browser):
    with open("out.report.json") as source:
        figures = next(image["figures"] for image in json.load(source)["images"] if "figures" in image)
    browser.open("real.html")
    expect(browser.texts("#headline"), ["1 of 3 images optimized"])
    expect(browser.texts(PATHS)[0], "<b>program")
    expect(browser.texts(".tile p")[0], "{taken_branches_before:,} → {taken_branches_after:,}".format(**figures))
    expect(browser.texts(".tile h3:has(.estimate)"),
           ["Taken branchesestimate", "Hot pagesestimate", "Still in old textestimate"])
    for label in ["before", "after"]:
        warm = browser.evaluate(f"[...document.querySelector('[aria-label^={label} i]').children]"
                                ".map((cell) => cell.className === 'warm')")
        expect(warm, [weight > 0 for weight in figures["heat_" + label]["buckets"]])
    assert browser.texts(".details li")[0].startswith("reads_pc (0x")
    browser.screenshot("real")
    check_quiet(browser)
    for name in ["counting.html", "empty.html"]:
        browser.open(name)
        expect(browser.texts(".tile .estimate"), [])
        check_quiet(browser)


def visit_measured(browser):
    browser.open("measured.html")
    expect(browser.texts("main h2")[:4],
           ["Faster: 25.0% less CPU time", "No clear difference", "Slower: 20.0% more CPU time", "Not raced"])
    expect(browser.texts(".measurement strong")[0], "0.750 of the originals' CPU time (0.720 to 0.780)")
    expect(browser.texts(".measurement .code")[0], "<b>work")
    assert "1 slower output held back" in browser.texts(".notice h3")
    browser.screenshot("measured")
    check_quiet(browser)


def visit_packages(browser):
    browser.open("packages.html")
    expect(browser.texts("#headline"), ["1 of 3 packages and 1 of 3 images optimized"])
    expect(browser.texts(".notice h3"), ["1 package fell below least_gain", "Archives that bfarm does not handle"])
    expect(browser.texts(".notice li"), ["c.deb would save 1,234 taken branches", "2 .whl"])
    assert "not worth a release1 package" in "".join(browser.texts("#reason-groups summary"))
    assert "repacked as b1.deb, with the original files" in browser.texts("#rows .reason")
    browser.click(PATHS, "a.deb")
    assert "200,000 taken branches" in "".join(browser.texts("#rows .details"))
    browser.screenshot("packages")
    check_quiet(browser)


def check_table(browser):
    expect(browser.texts("#range"), ["1–25 of 10,000"])
    expect(browser.texts(PATHS)[:3], ["usr/lib/lib00000.so", "usr/lib/lib00002.so", "usr/lib/lib00003.so"])
    browser.click("th button", "Taken branches")
    expect(browser.texts("#rows tr:first-child td")[4], "−70.0%")
    browser.click("th button", "Taken branches")
    expect(browser.texts("#rows tr:first-child td")[4], "−30.0%")
    browser.click("#chips button", "failed")
    expect(browser.texts("#range"), ["1–21 of 21"])
    browser.click("#chips button", "All")
    browser.type("#filter", "LIB012 .so")
    browser.click("th button", "Image")
    browser.click("#next")
    expect((browser.texts("#range"), browser.texts(PATHS)[0]), (["26–50 of 100"], "usr/lib/lib01225.so"))
    browser.type("#filter", "(.*")
    expect(browser.texts("#range"), ["No image matches."])


def check_changes(browser):
    expect(browser.texts("#change-groups summary"), [title + "1 image" for title in [
        "Newly failed, or no longer rewritten", "Estimates got worse", "Estimates got better", "New in the batch",
        "A new build of the input", "The same input, another output", "No longer in the batch"]])
    browser.click("#change-groups summary", "worse")
    assert "taken branches −60.0% → −30.0%" in browser.texts("#change-groups li")[1]
    browser.click("#change-groups button", "lib00004")
    assert "section 7 lies outside the file" in "".join(browser.texts("#rows .details"))


def check_reasons(browser):
    rows = browser.texts("#reason-groups summary")
    expect([row.split()[0] for row in rows[:3]], ["exception-table", "reads-own-pc", "undecodable"])
    assert rows[3].startswith("it is a Go program1 image"), rows
    assert rows[4].startswith("it has … bytes of payload appended199 images"), rows
    browser.click("#reason-groups summary", "undecodable")
    browser.click("#reason-groups button", "Show 200 more")
    expect(len(browser.texts("#reason-groups li")), 208)
    browser.click("#reason-groups summary", "undecodable")


def check_names(browser):
    browser.click("th button", "Heat")
    for name in ["</script><script>window.attacked = 1</script>", '<img src=x onerror="window.attacked = 1">',
                 "<!--<script>", "__proto__", "gpj.\\u{202e}exe\\u{a}\\u{1b}[2J\u2028", "long" * 250]:
        browser.click(PATHS, name)
        assert name in browser.texts(".details li"), name
        browser.click(PATHS, name)


def visit_large(browser):
    browser.open("large.html")
    browser.screenshot("large")
    assert browser.evaluate("document.querySelectorAll('*').length") < 2000, "the page grows with the report"
    check_table(browser)
    check_changes(browser)
    check_reasons(browser)
    check_names(browser)
    check_quiet(browser)
    browser.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": "dark"}])
    browser.screenshot("dark")
    browser.resize(390, 800)
    assert browser.evaluate("document.documentElement.scrollWidth") <= 390, "a phone must scroll sideways"
    assert browser.evaluate(
        "[...document.querySelectorAll('summary > *')].every(part => part.scrollWidth <= part.clientWidth + 1)"
    ), "a heading runs into its count"
    browser.screenshot("phone")


with Browser() as chromium:
    visit_real(chromium)
    visit_measured(chromium)
    visit_packages(chromium)
    visit_large(chromium)
