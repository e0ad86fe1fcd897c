"""Real Java programs with default flags. Being slow, they run only for a JDK that is chosen."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support import record
from support.java import IS_CHOSEN, tool, version, write_sources
from support.tomcat import HOME, tomcat

pytestmark = pytest.mark.skipif(not IS_CHOSEN, reason="needs WCPROF_TEST_JAVA_HOME")


def assert_nearly_all_is_whole(profile):
    shares = {}
    for is_running in True, False:
        samples = profile.select(where=lambda s: (s.labels["state"] == "running") == is_running)
        whole = sum(sample.seconds for sample in samples if sample.whole)
        shares[is_running] = whole / sum(sample.seconds for sample in samples)
    print(f"whole: {shares[True]:.2%} of running time, {shares[False]:.2%} of blocked time")
    assert shares[True] >= 0.99 and shares[False] >= 0.999, profile


def test_javac(method):
    profile = record("-f", 499, "--", tool("javac"), *write_sources(150), timeout=250)
    assert profile.select("com.sun.tools.javac.comp.Attr.attribTree", thread="main")
    assert_nearly_all_is_whole(profile)


def test_tomcat_under_load(method):
    if version() < 11 or not HOME.exists():
        pytest.skip("needs JDK 11, and Debian's tomcat10-common and wrk")
    with tomcat() as server, ThreadPoolExecutor() as pool:
        load = pool.submit(server.load, 7)
        profile = record("-p", server.pid, "-f", 199, "-d", 6)
        assert load.result().per_second > 0
    pages = profile.select("org.apache.jsp.index_jsp._jspService")
    assert pages and all(page.labels["thread"].startswith("http-nio-127.0.0.1-") for page in pages)
    assert_nearly_all_is_whole(profile)
