"""The flame graph page, in a real browser."""

import itertools
import math
from pathlib import Path

from selenium.webdriver import Keys
from support import ROOT, Profile, wcprof
from support.browser import Page
from support.synthetic import READING, SyntheticProfile, shop


def test_pointing_tells_time_wait_and_source(show):
    page = show(shop())
    assert (
        page.text("header .about") == "shop --open 10.0 s of wall-clock time · 4 threads · 100 Hz"
    )
    assert page.text("#notes p") == "Mind this."
    assert page.point(1, 0.5) == "spare-* ×2 · 20.0 s · 50.0%"
    assert page.point(4, 0.2) == "reading from db:5432 · 4.00 s · 10.0%"
    page.point(3, 0.05)
    assert page.text("#tooltip") == (
        "walk Total 6.00 s · 15.0% Self 1.50 s · 3.8% running 6.00 s · 100.0% "
        "w.c:2 75.0% w.c:7 25.0%"
    )
    assert page.run("return performance.getEntriesByType('resource').length") == 0


def test_a_profile_from_the_first_release_shows_all_its_time(browser):
    path = ROOT / "tests/fixtures/wcprof-0.1.0.prof"
    wcprof("report", path, "-o", "out.html")
    page = Page(browser, Path("out.html"), "#hideIdle=0")
    assert page.text("#status") == f"all · {Profile(path).seconds():.2f} s · 100.0%"
    page.check()


def test_clicks_zoom(show):
    page = show(shop())
    page.click(2, 0.1)
    assert page.point(3, 0.9) == "query · 4.00 s · 10.0%"
    assert "Of the zoom 40.0%" in page.text("#tooltip")
    page.click(3, 0.9)
    assert page.point(3, 0.1).startswith("query")
    assert page.press(Keys.BACKSPACE).startswith("main")
    page.find("#reset").click()
    assert page.point(2, 0.5).startswith("rest") and not page.find("#reset").is_displayed()


def test_search_counts_a_stack_once(show):
    page = show(shop())
    for query, answer in {
        "WALK": "Matched 6.00 s · 15.0%",
        "/^(leaf|walk)$/": "Matched 16.0 s · 40.0%",
        "/WALK$/i": "Matched 6.00 s · 15.0%",
        "q.c": "Matched 4.00 s · 10.0%",
        "w.c:7": "Matched 1.50 s · 3.8%",
        "(": "No match",
        "/(/": "Not a regular expression",
    }.items():
        page.press(Keys.ESCAPE, "/", query)
        assert page.text("#matched") == answer
    page.press(Keys.ESCAPE)
    plain = page.colour(2, 0.5), page.colour(3, 0.2)
    page.press("/", "query")
    assert page.colour(2, 0.5) != plain[0] and page.colour(3, 0.2) == plain[1]
    assert page.press(Keys.ENTER) == "query · 4.00 s · 10.0%"


def test_switches_for_states_and_pools(show):
    page = show(shop())
    page.switch("sleeping").click()
    assert page.text("#status") == "all · 16.0 s · 100.0%"
    page.switch("saver").click()
    assert page.text("#status") == "all · 6.00 s · 100.0%"
    page.switch("sleeping").click()
    pool = page.row("spare-*")
    pool.find_element("class name", "only").click()
    assert page.text("#status") == "all · 20.0 s · 100.0%"
    page.find("#no-pools").click()
    assert page.text("#empty") == "No time to show."


def test_processes_get_a_row_when_thread_names_do_not_tell(show):
    profile = (
        SyntheticProfile().add("main", 3).add("main", 1, process="db", thread="db", pid=7, tid=7)
    )
    page = show(profile)
    assert [page.point(level, 0.9).split()[0] for level in (1, 2)] == ["db", "main"]
    page = show(profile.add("main", 1, process="db", thread="io", pid=7, tid=8))
    assert [page.point(level, 0.9).split()[0] for level in (1, 2)] == ["db", "io"]


def test_the_page_opens_on_the_threads_that_matter(show):
    profile = shop().add("start", 0.02, tid=104).add("work", 0.5, thread="spare-1", tid=101)
    for tid in 104, 105, 106:
        profile.add("rest", 10, state="sleeping", syscall="pause", thread="spare-9", tid=tid)
    page = show(profile)
    assert page.text("#status") == "all · 30.5 s · 100.0%"
    notice = "4 threads that never woke, with 56.7% of the time."
    assert page.text("#idle-notice") == f"Hidden: {notice} Show"
    page.press("/", "start")
    assert page.text("#matched") == "No match in what is shown"
    page.find("#idle-notice button").click()
    assert page.text("#status") == "all · 70.5 s · 100.0%"
    assert page.text("#idle-notice") == f"{notice} Hide"
    page.press("1", "3")
    assert "with 74.1% of the time" in page.text("#idle-notice")


def test_keys_alone_reach_every_frame_either_way_up(show):
    page = show(shop())
    assert page.press(Keys.UP * 2, Keys.LEFT, Keys.UP * 2).startswith("walk · 6.00 s")
    assert page.press(Keys.RIGHT, Keys.UP).startswith("reading from db:5432")
    page.run("navigator.clipboard.writeText = (text) => (window.copied = text)")
    page.press("c")
    assert page.run("return copied") == "reading from db:5432\nquery  q.c:5\nmain  m.c:2\napp (100)"
    assert page.press(Keys.DOWN, Keys.ENTER, Keys.RIGHT).startswith("query")
    assert page.press("0", "t", "b", Keys.DOWN * 2) == "sleeping in pause · 20.0 s · 50.0%"
    assert page.press("3", "2", Keys.DOWN * 3) == "walk · 4.50 s · 75.0%"
    page.press("?")
    assert "Zoom to the frame" in page.text("dialog")


def test_the_chosen_frame_outlasts_a_resize(show):
    page = show(shop())
    chosen = page.press(Keys.UP * 2, Keys.LEFT, Keys.UP * 2)
    page.run("graph.style.marginRight = '100px'")
    page.settle()
    assert page.text("#status") == chosen


def test_a_wait_stands_on_the_blocked_part_of_its_frame(show):
    page = show(SyntheticProfile().add("read", 7).add("read", 3, **READING))
    assert page.point(3, 0.8).startswith("reading from") and page.point(3, 0.2).startswith("all")
    assert page.colour(2, 0.69) != page.colour(2, 0.71) == page.colour(3, 0.8)


def test_long_labels_keep_what_tells_them_apart(browser):
    def shortened(function, label):
        script = (ROOT / "src/formats/page/text.js").read_text()
        return browser.execute_script(f"{script} return {function}(arguments[0]).slice(1)", label)

    assert shortened("waitAbbreviations", "writing to /db/wal") == ["/db/wal", "wal"]
    for name, forms in {
        "a::b::Map<c::Key, d<e>>::find(f::Key const&)": ["b::Map::find", "Map::find", "find"],
        "a::Set::operator<(a::Set)": ["a::Set::operator<", "Set::operator<", "operator<"],
        "<a::B as c::D>::drop": ["drop"] * 3,
        "net/http.(*conn).serve": [],
    }.items():
        assert shortened("abbreviations", name) == forms


def test_a_comparison_is_coloured_by_change(show):
    base = SyntheticProfile(duration=2).add("same", 1).add("less", 0.8).add("gone", 0.2)
    base.add("rest", 2, state="sleeping", thread="timer", tid=101)
    now = SyntheticProfile().add("same", 5).add("more", 3).add("less", 2)
    now.add("rest", 9, state="sleeping", thread="timer", tid=101)
    now.add("fire", 1, thread="timer", tid=101)
    page = show(now, "--diff", base.save("base.prof"))
    page.press("i")
    assert page.point(2, 0.45).startswith("less")
    assert "Base → now 4.00 s → 2.00 s Change −2.00 s · −50.0%" in page.text("#tooltip")
    same, more, less = (page.colour(2, across) for across in (0.1, 0.3, 0.45))
    assert more[0] - more[2] > 100 and less[2] - less[0] > 100 and max(same) - min(same) < 20
    assert page.colour(0, 0.5) == same, "a thread that woke on one side is hidden on neither"
    page.press("w")
    assert page.point(2, 0.48) == "gone · 1.00 s · 5.0%"


# Linear RGB as it is seen with each kind of cone missing (Viénot, Brettel and Mollon's method).
VISIONS = {
    "all cones": [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
    "no red": [(0.112, 0.888, 0), (0.112, 0.888, 0), (0.004, -0.004, 1)],
    "no green": [(0.293, 0.707, 0), (0.293, 0.707, 0), (-0.022, 0.022, 1)],
    "no blue": [(1, 0.145, -0.145), (0, 0.859, 0.141), (0, 0.859, 0.141)],
}


def as_seen(colour, vision):
    linear = [(part / 255) ** 2.2 for part in colour]
    mixed = (sum(weight * part for weight, part in zip(row, linear)) for row in vision)
    return [255 * max(part, 0) ** (1 / 2.2) for part in mixed]


def test_states_differ_to_colour_blind_eyes_in_light_and_dark(show):
    profile = SyntheticProfile()
    for state in "running", "sleeping", "uninterruptible", "stopped":
        profile.add("main", 1, state=state)
    page, papers = show(profile), set()
    for _ in "light", "dark":
        papers.add(page.find("body").value_of_css_property("background-color"))
        colours = [page.colour(2, across) for across in (0.2, 0.4, 0.6, 0.8)]
        for (a, b), vision in itertools.product(itertools.combinations(colours, 2), VISIONS):
            assert math.dist(as_seen(a, VISIONS[vision]), as_seen(b, VISIONS[vision])) > 60, vision
        page.find("#theme").click()
    assert len(papers) == 2


def test_markup_in_a_name_stays_text(show):
    name = "</script><img src=x onerror=document.body.remove()>"
    profile = SyntheticProfile(comments=[f"command: {name}", f"note: {name}"])
    profile.add([f"{name}@{name}:1"], 1, state="sleeping", thread=name, wait=name, process=name)
    page = show(profile)
    for level in 1, 3, 2:
        assert name in page.point(level, 0.5)
    for selector in "h1", "#notes p", "#pools .name", "#tooltip h3", "#tooltip code":
        assert page.find(selector).get_attribute("textContent").startswith(name)
    assert page.run("return document.images.length") == 0


def test_deep_stacks_scroll_and_an_empty_profile_says_so(show):
    page = show(SyntheticProfile().add([f"f{depth}" for depth in range(1000)], 1))
    page.press("/", "f999", Keys.ENTER, Keys.DOWN)
    page.settle()
    assert page.text("#status").startswith("f999")
    cursor, graph = page.find("#cursor").rect, page.find("#graph").rect
    assert graph["y"] < cursor["y"] + cursor["height"] / 2 < graph["y"] + graph["height"]
    assert show(SyntheticProfile()).text("#empty") == "No time to show."


def test_modes_have_boxes_colours_and_switches(show):
    profile = SyntheticProfile().add("work", 1, mode="user").add("work", 1, mode="kernel")
    page = show(profile.add("poll", 1, mode="queued").add("poll", 1, mode="throttled"))
    places = 0.1, 0.4, 0.6, 0.9
    assert [page.point(3, across).split(" ·")[0] for across in places[1:]] == [
        *["running in the kernel", "queued for a CPU", "throttled by its quota"]
    ]
    assert len({page.colour(2, across) for across in places}) == 4
    page.switch("queued").click()
    assert [page.figure(name) for name in ("running", "user", "queued")] == [
        *["100.0%", "33.3%", "1.00 s"]
    ]


def test_a_lock_shows_its_holder_and_that_stack(show):
    held = dict(state="sleeping", syscall="futex", wait="lock", holder="evict")
    page = show(SyntheticProfile().add("get", 4, holder_stack="main;put;evict", **held))
    assert page.point(4, 0.5) == "held by evict · 4.00 s · 100.0%"
    assert page.text("#tooltip").endswith("The holder's stack 100.0% evict put main")
    page.press("b")
    assert [page.point(level, 0.5).split()[0] for level in (2, 3, 4)] == ["held", "waiting", "get"]


def test_pools_are_the_summarys_and_open_into_threads(show):
    profile = SyntheticProfile().add("compile", 10, thread="javac", tid=101)
    profile.add("join", 10, state="sleeping", thread="javac")
    for n in range(1, 10):
        profile.add("serve", n / 4.5, thread=f"clerk-{n}", tid=200 + n)
    page = show(profile)
    titles = {page.point(1, across).split(" ·")[0] for across in (0.1, 0.5, 0.9)}
    assert titles == {"javac (100)", "javac (101)", "clerk-* ×9"}

    page.press("/", "clerk-1")
    assert page.text("#matched") == "Matched 222 ms · 0.7%"
    assert page.press(Keys.ENTER).startswith("clerk-1 (201)")
    page.press(Keys.ESCAPE, Keys.ESCAPE, "/", "clerk", Keys.ENTER, Keys.ESCAPE)
    page.click(1, 0.5)
    assert page.point(2, 0.1).startswith("clerk-9 (209) · 2.00 s")
    assert page.figure("clerk-9 (209)") == "2.00 s"
    page.press("o")
    assert page.point(2, 0.2).startswith("serve")
    page.find("#pool-filter").send_keys("203")
    assert page.text("#pools") == "clerk-* ×9 10.0 s clerk-3 (203) 667 ms"


def test_narrow_frames_open_however_many_they_are(show):
    profile = SyntheticProfile().add("main wide", 4)
    for n in range(2000):
        profile.add(f"main f{n}", 0.003)
    page = show(profile)
    assert page.point(3, 0.7) == "2,000 narrow frames · 6.00 s · 60.0%"
    page.click(3, 0.7)
    assert page.point(2, 0.5) == "2,000 frames of main · 6.00 s · 60.0%"
    page.click(3, 0.5)
    assert page.point(3, 0.53).startswith("f")
    page.click(2, 0.5)
    assert page.point(3, 0.2).startswith("wide")


def test_a_name_of_one_letter_has_a_label(show):
    script = "return new Set(arguments[0].getContext('2d').getImageData(...arguments[1]).data).size"
    page = show(SyntheticProfile().add("f", 1))
    canvas = page.find("#canvas")
    assert page.run(script, canvas, [2, canvas.rect["height"] - 58, 30, 14]) > 8


def test_enter_goes_to_the_heaviest_match_and_shares_follow_the_zoom(show):
    profile = SyntheticProfile().add("small hit", 3).add("small miss", 1)
    for n in range(3):
        profile.add(f"big part{n} hit", 2)
    page = show(profile)
    assert page.press("/", "hit", Keys.ENTER) == "hit · 3.00 s · 30.0%"
    page.click(2, 0.5)
    assert page.text("#matched") == "Matched 3.00 s · 75.0% of the zoom"


def test_the_side_panel_follows_the_filters(show):
    page = show(shop())
    page.switch("spare-*").click()
    assert [page.figure(name) for name in ("running", "sleeping")] == ["30.0%", "20.0%"]
    page.press("2")
    assert [page.figure(name) for name in ("running", "app")] == ["37.5%", "6.00 s"]


def test_a_comparison_survives_a_new_name_and_finds_what_is_gone(show):
    base = SyntheticProfile(duration=1, comments=["whole runs: 1"])
    now = SyntheticProfile(duration=2.5, comments=["whole runs: 1"])
    old, new = (dict(process=name, thread=name) for name in ("app-v1", "shop-v2"))
    base.add("main fetch", 0.5, **old).add("main same", 0.3, **old).add("main legacy", 0.2, **old)
    now.add("main fetch", 2, **new).add("main same", 0.3, **new)
    page = show(now, "--diff", base.save("base.prof"))
    assert page.text("#comparison-notice").endswith(
        "The base ran for 1.00 s, and this run for 2.50 s. Times are compared as they are. "
        "1 function is gone."
    )
    page.point(3, 0.1)
    assert "500 ms → 2.00 s Change +1.50 s · +300.0%" in page.text("#tooltip")
    page.point(3, 0.95)
    assert "300 ms → 300 ms" in page.text("#tooltip")
    assert page.text("#gone button") == "legacy 200 ms"
    page.press("/", "legacy")
    assert page.text("#matched") == "Matched 200 ms → 0 s · −200 ms · gone"
    assert page.press(Keys.ENTER).startswith("legacy · 200 ms")
