"""The page of two real nights, as an operator uses it. nights.py says what ran, and common.bash what is damaged."""
import json
import pathlib
import re

from browser import DESKTOP, PHONE
from selenium.webdriver.common.keys import Keys

PATHS = "#rows .opener"
TO_DO = "#action-list .item"
SQLITE = "usr/lib/libsqlite3.so.0"


def expect(actual, expected):
    assert actual == expected, f"{actual!r} is not {expected!r}"


def image(path):
    return next(each for each in json.loads(pathlib.Path("tonight.json").read_text())["images"] if each["path"] == path)


def terminal_paragraphs():
    return [each.splitlines() for each in pathlib.Path("morning.txt").read_text().split("\n\n")]


def has_focus(browser, node):
    return browser.evaluate("document.activeElement === arguments[0]", node)


def check_sentence(browser):
    sentence, = browser.texts("h1")
    expect(sentence, terminal_paragraphs()[0][0])
    assert re.fullmatch(r"The run of \d{4}-\d\d-\d\d \d\d:\d\d \S+ failed on 2 files \(tar, wc\), "
                        r"optimized 2\d\.\d% of the CPU time that the profiles sampled, "
                        r"and measured 9\.0% less CPU time\.", sentence), sentence
    assert browser.is_in_view(browser.find("h1"))
    legend = browser.texts(".time-legend li")
    expect(len(legend), len(browser.texts(".time-bar div")))
    assert legend[0].replace("optimized", "of the CPU") in sentence, legend
    expect(legend[2:], ["53.5% in files whose code was left alone", "8.5% in files outside the batch",
                        "5.0% in the kernel or in code made at run time"])


def check_actions(browser):
    shares, titles, steps = (browser.texts(f"{TO_DO} {part}") for part in [".share", "h3", ".step"])
    expect(shares, ["30.0%", "20.0%", "10.0%", "8.5%", "2.0%", "1.5%", "–"])
    names = ["python3.11", "libc.so.6", "libsqlite3", "/opt/shop/server", "usr/bin/tar", "libstdc++", "empty.profile"]
    for item, name in zip(browser.texts(TO_DO), names):
        assert name in item, (name, item)
    assert "usr/bin/cat" not in browser.texts("#actions")[0], "a file with two samples is something to do"
    told = [line.strip() for line in terminal_paragraphs()[0][2:] if not line.startswith(" " * 12)]
    expect(told[::2], [f"{share.replace('–', '-')}  {title}" for share, title in zip(shares, titles)])
    expect(told[1::2], steps)


def check_reasons(browser):
    titles, explanations, steps = (browser.texts(f"#reasons .item {part}") for part in ["h4", "p.aside", ".step"])
    expect(len(set(titles)), len(steps))
    expect(len([title for title in titles if title.startswith("No profile")]), 1)
    told = "\n".join(terminal_paragraphs()[3])
    expect(len(explanations), told.count("Next: "))
    for text in explanations + steps[:len(explanations)]:
        assert text in told, text
    browser.click("#reasons summary", "anonymous")
    browser.await_true("document.querySelector('#reasons details li')")
    unseen = [text for text in browser.texts("#reasons details li") if "anonymous" in text]
    assert unseen and all("no profile covers it" in text for text in unseen), unseen


def check_old_heat(browser):
    figures = image(SQLITE)["figures"]
    expect([sum(figures[f"heat_{name}"]["buckets"]) >> 17 for name in ["before", "stayed", "after"]], [1000, 950, 50])
    assert figures["hot_pages_after"] > figures["hot_pages_stayed"] > 0.9 * figures["hot_pages_before"] > 100, figures
    browser.click(PATHS, SQLITE)
    expect(browser.texts(".heat > span"), ["Before", "After, still in old code: 95.0%", "After, in new code: 5.0%"])
    expect(browser.evaluate("[...document.querySelectorAll('.strip')].map((strip) =>"
                            "[...strip.children].map((cell) => cell.className === 'warm'))"),
           [[weight > 0 for weight in figures[f"heat_{name}"]["buckets"]] for name in ["before", "stayed", "after"]])
    assert "{hot_pages_before} → {hot_pages_after} (".format(**figures) in browser.texts("#rows .details")[0]
    expect(browser.texts("#rows .open .figure")[:2], ["10.0%", "95.0%"])


def check_changes(browser):
    changes = list(zip(*(browser.texts(f"#change-list {part}") for part in [".share", ".code", ".tag"])))
    expect(changes, [("17.9%", "usr/bin/gawk", "Grew"), ("5.0%", "usr/bin/sed", "Grew"),
                     ("2.9%", "usr/bin/grep", "Not seen running"), ("2.0%", "usr/bin/tar", "Fails for another reason"),
                     ("–", "usr/bin/wc", "Newly failed")])
    expect(browser.texts("#change-list .tone-bad"), ["Fails for another reason", "Newly failed"])
    expect(browser.texts("#change-list .tone-warning"), ["Grew", "Grew"])
    notes = "\n".join(browser.texts("#change-list .item"))
    assert re.search(r"gawk Grewhot pages from \d+ to 90\n", notes), notes
    assert re.search(r"size \+\d+%, to \d+ KiB; hot pages from \d+ to \d+", notes), notes
    assert "inside the ELF header" in notes and "lie outside the file" in notes, notes
    browser.click("#change-chips button", "Newly failed")
    expect(browser.texts("#change-list .code"), ["usr/bin/wc"])
    assert has_focus(browser, browser.find("#change-chips button", "Newly failed"))


def check_filter(browser):
    build_id = image("usr/bin/sed")["build_id"]
    for words, paths in [("/usr/bin/gawk", ["usr/bin/gawk"]), ("dd", ["usr/bin/dd"]), (build_id[:8], ["usr/bin/sed"]),
                         ("SIGNATURE", ["usr/lib/libc.so.6"]), ("thin sqlite", [SQLITE])]:
        browser.type("#filter", words)
        expect(browser.texts(PATHS), paths)
    expect(browser.texts("#rows .name p"), image(SQLITE)["warnings"])
    browser.type("#filter", build_id[:5])
    expect(browser.texts(PATHS), [])
    browser.type("#filter", "shop")
    expect(browser.texts("#range"), ["No file matches. /opt/shop/server ran, but is not in the batch."])


def check_paging(browser):
    for size in [DESKTOP, PHONE]:
        browser.resize(*size)
        for button, shown in [("#lower-next", "26–50"), ("#lower-next", "51–56"), ("#lower-previous", "26–50"),
                              ("#previous", "1–25")]:
            browser.click(button)
            expect(browser.texts("#range"), [f"{shown} of 56"])
            assert browser.is_in_view(browser.find(PATHS)), (size, shown)
            assert has_focus(browser, browser.find(button.replace("lower-", "")))


def check_place(browser):
    def view():
        words = browser.evaluate("document.querySelector('#filter').value")
        return words, browser.texts(PATHS), browser.texts("#rows .open")

    def expect_place(wanted, scroll):
        browser.await_true("Math.abs(scrollY - arguments[0]) < 2", scroll)
        expect(view(), wanted)

    browser.type("#filter", "usr/bin")
    browser.click("th button", "File")
    browser.click("#next")
    browser.click(PATHS, "anonymous37")
    wanted, scroll = view(), browser.evaluate("scrollY")
    browser.reload()
    expect_place(wanted, scroll)
    link = browser.scroll_to(f"{TO_DO} button", "libc.so.6")
    scroll = browser.evaluate("scrollY")
    link.click()
    expect(browser.texts("#rows .open .opener"), ["usr/lib/libc.so.6"])
    assert browser.is_in_view(browser.find("#rows .open .opener"))
    browser.back()
    expect_place(wanted, scroll)
    assert has_focus(browser, browser.find(f"{TO_DO} button", "libc.so.6"))
    browser.back()
    browser.await_true("document.querySelector('#range').textContent.startsWith('1–25')")


def check_show_more(browser):
    browser.click("#reasons summary", "anonymous")
    browser.await_true("document.querySelector('#reasons details .more')")
    browser.evaluate("document.querySelector('#reasons details .more').focus()")
    browser.press(Keys.ENTER)
    shown = browser.texts("#reasons details li")
    assert len(shown) > 40
    expect(browser.evaluate("document.activeElement.textContent"), shown[8])
    browser.press(Keys.TAB)
    assert shown[8].startswith(browser.evaluate("document.activeElement.textContent"))
    browser.reload()
    expect(browser.texts("#reasons details li"), shown)


def check_widths(browser):
    for width in [390, 700, 1000]:
        browser.resize(width, 800)
        for _ in ["open", "closed"]:
            browser.click(PATHS, SQLITE)
            assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), width
        row = browser.scroll_to("#rows .image", SQLITE)
        cells = browser.evaluate("[...arguments[0].cells]", row)
        expect([browser.is_in_view(cell) for cell in cells], [True] * 7)
        expect(browser.evaluate("[...document.querySelectorAll('td, th, .share')].filter((node) =>"
                                "node.scrollWidth > node.clientWidth + 1).map((node) => node.textContent)"), [])


def check_rows(browser):
    expect(browser.texts("#rows .details, details[open]"), [])
    arrow = "getComputedStyle(document.activeElement, '::before').transform"
    browser.evaluate("arguments[0].focus()", browser.find(PATHS, SQLITE))
    closed = browser.evaluate(arrow)
    browser.press(Keys.SPACE)
    expect(browser.texts("#rows [aria-expanded=true]"), [SQLITE])
    assert browser.evaluate(arrow) != closed
    details, = browser.texts("#rows .details")
    assert "Samples1,000" in details and "its 1000 samples" in details, details
    browser.press(Keys.ENTER)
    expect(browser.texts("#rows .details"), [])
    assert all(browser.texts("th small")) and len(browser.texts(".tile .aside")) == len(browser.texts(".tile"))


def check_start_up_only(browser):
    browser.click("#chips button", "start-up only")
    assert "usr/lib/libstdc++.so.6" in browser.texts(PATHS)
    browser.click(PATHS, "usr/lib/ld-")
    assert "Index of symbolsadded to this loader" in browser.texts("#rows .details")[0]


# Those in which browsers differ most.
FEW = [check_sentence, check_place, check_widths]
ALL = FEW + [check_actions, check_reasons, check_old_heat, check_changes, check_filter, check_paging, check_show_more,
             check_rows, check_start_up_only]
