"""Times the flame graph page in Chromium, with many distinct stacks and with an hour of time.

    python3 tests/bench/flame_page.py [PAGE.html]
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from reports import save_large_profile  # noqa: E402
from selenium.webdriver import Keys  # noqa: E402
from support import BUILD, wcprof  # noqa: E402
from support.browser import Page, start_chromium  # noqa: E402

STACKS = 100_000
REPEATS = 5
ACTIONS = {
    "point": lambda page: page.point(2, 0.5),
    "zoom in": lambda page: page.click(4, 0.01),
    "zoom out": lambda page: page.press(Keys.BACKSPACE),
    "search": lambda page: page.press("/", "7"),
    "search, next key": lambda page: page.press("7"),
    "end the search": lambda page: page.press(Keys.ESCAPE),
    "hide a state": lambda page: page.press("2"),
    "bottom-up": lambda page: page.press("b"),
}


def busy_ms(driver):
    """The CPU time of the page's thread, which other load does not stretch."""
    metrics = driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime") * 1000


def one_round(driver, path):
    driver.switch_to.new_window("tab")
    driver.execute_cdp_cmd("Performance.enable", {})
    page = Page(driver, path)
    times = {"open, by the clock": page.run("return performance.now()"), "open": busy_ms(driver)}
    drag = {"drag over time": lambda page: page.drag(0.3, 0.4)}
    for name, action in (ACTIONS | (drag if page.find("#strip").is_displayed() else {})).items():
        before = busy_ms(driver)
        action(page)
        page.settle()
        times[name] = busy_ms(driver) - before
    driver.close()
    driver.switch_to.window(driver.window_handles[0])
    return times


def measure(path):
    with start_chromium() as driver:
        rounds = [one_round(driver, path) for _ in range(REPEATS)]
    print(f"A page of {path.stat().st_size / 1e6:.1f} MB: CPU time of its thread")
    for name in rounds[0]:
        print(f"  {name:20}{statistics.median(times[name] for times in rounds):7.0f} ms")


def main():
    if sys.argv[1:]:
        return measure(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as directory:
        save_large_profile(f"{directory}/large.prof", STACKS)
        wcprof("report", f"{directory}/large.prof", "-o", f"{directory}/large.html")
        measure(Path(directory, "large.html"))
        with open(f"{directory}/hour.html", "w") as page:
            subprocess.run([BUILD / "bench/hour_page"], stdout=page, check=True)
        measure(Path(directory, "hour.html"))


if __name__ == "__main__":
    main()
