"""What the reader chooses on the flame graph page: sharing it, the keyboard, and time."""

import re
from pathlib import Path

import pytest
from selenium.webdriver import Keys
from support import WCPROF, Profile, build, wait_until, wcprof
from support.browser import Page
from support.live import await_ticks
from support.steps import STEP, run_in_steps
from support.synthetic import SyntheticProfile, shop


def test_a_link_a_reload_and_back_all_keep_the_view(show):
    page = show(shop())
    page.switch("saver").click()
    page.press("2", "t", "/", "wa", "lk", Keys.ENTER)

    def seen():
        checked = [box.is_selected() for box in page.driver.find_elements("css selector", "input")]
        return page.text("#status"), page.text("#matched"), checked

    view, link = seen(), page.driver.current_url
    assert view[0] == "walk · 6.00 s · 100.0%" and view[1].startswith("Matched")
    page.driver.back()
    wait_until(lambda: page.text("#status") == "all · 6.00 s · 100.0%")
    page.driver.back()
    wait_until(lambda: page.find("#search").get_property("value") == "")
    page = Page(page.driver, Path("out.html"), link[link.index("#") :].strip())
    assert seen() == view
    page.driver.refresh()
    page.wait_until_ready()
    assert seen() == view


def test_a_made_up_link_shows_what_it_can(browser):
    wcprof("report", shop().save(), "-o", "out.html")
    junk = "#zoom=t999.x_&zoom=b_5&hiddenThreads=50-99999999999&hiddenStates=77&ms=9-2&openPools=8"
    page = Page(browser, Path("out.html"), junk)
    assert page.text("#status") == "all · 40.0 s · 100.0%"


def test_turning_the_graph_over_keeps_the_zoom(show):
    page = show(shop())
    page.press("/", "walk", Keys.ENTER, Keys.ESCAPE)
    assert page.press("b") == "all of walk · 6.00 s · 100.0%"
    assert page.point(2, 0.5) == "leaf · 4.50 s · 75.0%"
    assert page.press("b") == "walk · 6.00 s · 15.0%"


def test_the_copy_button_says_only_what_it_did(show):
    page = show(shop())
    page.run("navigator.clipboard.writeText = (text) => (window.copied = text)")
    page.find("#copy").click()
    assert page.text("#status").startswith("Nothing copied") and not page.run(
        "return window.copied"
    )
    page.press("/", "query")
    page.find("#copy").click()
    assert page.text("#status") == "Copied the stack of query"
    assert page.run("return copied") == "query  q.c:5\nmain  m.c:2\napp (100)"


def test_keys_reach_only_and_undo_it_and_enter_leaves_the_theme(show):
    page = show(shop())
    page.switch("saver").find_element("tag name", "input").send_keys(Keys.TAB)
    assert page.press(Keys.ENTER) == "all · 10.0 s · 100.0%"
    assert page.driver.switch_to.active_element.text == "all"
    assert page.press(Keys.ENTER) == "all · 40.0 s · 100.0%"
    page.find("#theme").click()
    theme = page.find("html").get_attribute("class")
    page.press(Keys.ENTER)
    assert page.find("html").get_attribute("class") == theme


def test_nothing_falls_off_a_narrow_window(show):
    now = shop()
    for tid in range(200, 210):
        now.add("rest", 10, state="sleeping", thread="idler", tid=tid)
    page = show(now, "--diff", SyntheticProfile().add("main gone", 1).save("base.prof"))
    page.press("/", "walk", Keys.ENTER)
    wanted = "#status #copy #reset #help #matched #comparison-notice #idle-notice>button".split()
    try:
        for width in 800, 740, 700, 500:
            page.driver.set_window_size(width, 800)
            page.settle()
            for selector in wanted:
                box = page.find(selector).rect
                assert box["x"] >= 0 and box["width"] >= (150 if selector == "#status" else 20)
                assert box["x"] + box["width"] <= page.run("return innerWidth"), (width, selector)
    finally:
        page.driver.set_window_size(1300, 800)


def test_real_uninterruptible_and_stopped_time(browser, spawn):
    until_stopped = "until grep -q '^State:.T' /proc/$$/status; do sleep 0.1; done"
    stop = f"exec 3<&0; ({until_stopped}; {STEP} <&3; kill -CONT $$) & kill -STOP $$"
    script = f"'{build('reports/vfork_wait.c')}'; {stop}"
    run_in_steps(spawn, "-o", "out.html", "--", "sh", "-c", script, ticks=15)
    page = Page(browser, Path("out.html"))
    page.row("uninterruptible").find_element("class name", "only").click()
    assert page.press("/", "wait_for_child", Keys.ENTER).startswith("wait_for_child")
    page.row("stopped").find_element("class name", "only").click()
    assert re.match(r"stopped.* · 100.0%", page.press(Keys.ESCAPE, "0", "/", "stopped", Keys.ENTER))
    page.check()


def test_a_page_written_while_recording_shows_any_stretch_of_it(browser, spawn):
    program = build("views/stalling.c")
    run = spawn(WCPROF, "-q", "-o", "out.html", "-o", "out.prof", "--", program, ready=True)
    await_ticks(run.pid, 30)  # so that it has learnt the loop, however late it began
    run.stdin.write("s")
    run.stdin.flush()
    assert float(run.stdout.readline()) and run.stdout.readline() == "ready\n"
    run.communicate()
    profile, page = Profile("out.prof"), Page(browser, Path("out.html"))

    def matched_seconds():
        found = re.match(r"Matched ([\d.]+) (m?)s", page.text("#matched"))
        return float(found[1]) / (1000 if found[2] else 1) if found else 0

    stalled = pytest.approx(profile.seconds("look_up"), rel=0.02)
    page.press("/", "look_up")
    assert matched_seconds() == stalled
    page.drag(0.01, 0.15)
    assert page.text("#matched") == "No match in what is shown" and "ms=" in browser.current_url
    page.press(Keys.ESCAPE, "/", "main")
    assert matched_seconds() == pytest.approx(0.14 * profile.duration, rel=0.1)

    page.press(Keys.ESCAPE, "/", "look_up")
    page.find("#marks button[title*=look_up]").click()
    assert matched_seconds() == stalled and page.text("#stretch-notice").startswith("Only the")
    page.find("#stretch-notice button").click()
    assert not page.find("#stretch").is_displayed()
    page.check()
