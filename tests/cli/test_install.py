"""make install, static, deb and dist. All but the archive reuse the objects of this build."""

import fcntl
import http.client
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support import BUILD, ROOT, WCPROF, Profile, build, wcprof
from support.dumps import settle
from support.live import await_ticks
from support.paths import SANITIZED

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitised build is not shipped")


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=400, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def make(*arguments):
    with open(BUILD / "make.lock", "w") as lock:  # tests that run side by side share targets
        fcntl.flock(lock, fcntl.LOCK_EX)
        run("make", "-C", ROOT, *arguments)


def version():
    return wcprof("--version").stdout.split()[1]


def files_under(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file()}


@pytest.fixture
def check_headline_commands(spawn):
    def check(*installed, directory=Path()):
        pid = str(settle(spawn(build("long_runs/service.c"), ready=True).pid))
        run(*installed, "-p", pid, "-d", "0.1", "-o", "out.prof")
        assert Profile(directory / "out.prof").share("starting") == pytest.approx(0.5)
        assert "starting" in run(*installed, "dump", "-p", pid)

    return check


@pytest.fixture
def check_launch(spawn):
    def check(installed):
        tool = spawn(installed, "-q", "-o", "launched.prof", "--", "cat")
        await_ticks(tool.pid, 3)
        tool.stdin.close()
        assert tool.wait(30) == 0 and Profile("launched.prof").seconds(process="cat") > 0

    return check


def test_install_and_uninstall_honour_prefix_and_destdir(
    tmp_path, check_headline_commands, check_launch
):
    places = f"DESTDIR={tmp_path}/a stage", "PREFIX=/opt/tools"
    prefix = tmp_path / "a stage/opt/tools"
    make("install", *places)
    assert {name for name in files_under(prefix) if not name.startswith("share/doc/wcprof/")} == {
        "bin/wcprof",
        "share/man/man1/wcprof.1",
        "share/bash-completion/completions/wcprof",
        "share/zsh/site-functions/_wcprof",
        "share/fish/vendor_completions.d/wcprof.fish",
    }
    check_headline_commands(prefix / "bin/wcprof")
    check_launch(prefix / "bin/wcprof")
    (prefix / "bin/other").touch()
    make("uninstall", *places)
    assert files_under(tmp_path / "a stage") == {"opt/tools/bin/other"}


links_statically = pytest.mark.skipif(
    subprocess.getoutput("pkg-config --modversion libdw") == "0.192",
    reason="libdw.a of elfutils 0.192 is incomplete",
)


@links_statically
@pytest.mark.root("chroot, and a mount of /proc")
def test_the_static_build_works_in_an_empty_chroot(check_headline_commands):
    make("static")
    root = Path("root").absolute()
    (root / "proc").mkdir(parents=True)
    shutil.copy(BUILD / "wcprof-static", root)
    # The mount ends with its namespace.
    enter = ["unshare", "--mount", f"--root={root}", "--mount-proc"]
    if subprocess.run([*enter, "/wcprof-static", "-V"], capture_output=True).stderr.startswith(
        b"unshare: unshare failed"
    ):
        pytest.skip("this root may not make a mount namespace")
    check_headline_commands(*enter, "/wcprof-static", directory=root)
    assert files_under(root) == {"wcprof-static", "out.prof"}


@links_statically
def test_the_static_build_serves_and_loads_no_library(spawn):
    make("static")
    static, pid = BUILD / "wcprof-static", spawn("cat").pid
    server = spawn(static, "serve", "-p", pid, "--listen", "127.0.0.1:0", stderr=subprocess.PIPE)
    connection = http.client.HTTPConnection(server.stderr.readline().split("/")[2], timeout=30)
    connection.request("GET", "/debug/pprof/profile?seconds=0.1")
    Path("served.prof").write_bytes(connection.getresponse().read())
    assert Profile("served.prof").seconds(process="cat") > 0
    command = [static, "dump", "-p", str(pid), "--debuginfod"]
    environment = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{connection.port}"}
    dumped = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=30)
    assert "static build cannot" in dumped.stderr and dumped.returncode == 0


@pytest.mark.skipif(not shutil.which("dpkg"), reason="needs Debian's tools")
def test_the_package_works_and_names_its_libraries(check_headline_commands, check_launch):
    make("deb")
    (package,) = BUILD.glob(f"wcprof_{version()}_*.deb")
    assert "libunwind" in run("dpkg-deb", "--field", package, "Depends")
    listing = [shlex.split(line) for line in run("dpkg-deb", "-c", package).splitlines()]
    assert all(owner == "root/root" and mode.count("w") == 1 for mode, owner, *_ in listing)
    run("dpkg-deb", "--extract", package, "root")
    assert {"man/man1/wcprof.1.gz", "zsh/vendor-completions/_wcprof"} < files_under(
        Path("root/usr/share")
    )
    check_headline_commands("root/usr/bin/wcprof")
    check_launch("root/usr/bin/wcprof")


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git clone")
def test_the_archive_equals_a_clone_and_builds(tmp_path, check_headline_commands, check_launch):
    make("dist")
    source = f"wcprof-{version()}"
    run("tar", "-xf", BUILD / f"{source}.tar.gz")
    run("git", "clone", "--depth=1", ROOT.as_uri(), "clone")
    run("diff", "-r", "--exclude=.git", "clone", source)
    settings = "BUILD=build", "CFLAGS=-O0", f"PREFIX={tmp_path}/prefix"
    run("make", "-j2", "-C", source, "install", *settings)
    shutil.rmtree(source)
    check_headline_commands("prefix/bin/wcprof")
    check_launch("prefix/bin/wcprof")


@pytest.mark.root("to take other ids and capabilities")
def test_the_least_privilege_that_the_recipes_name(spawn):
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    target = spawn(*nobody, "sh", "-c", "echo ready; read line", ready=True)
    settle(target.pid)

    def dump_with(capabilities):
        limited = ["setpriv", "--inh-caps=-all", f"--bounding-set=-all,{capabilities}"]
        command = [*limited, WCPROF, "dump", "-p", str(target.pid)]
        return subprocess.run(command, capture_output=True, text=True, timeout=30)

    assert "CAP_DAC_READ_SEARCH" in dump_with("+sys_ptrace").stderr
    assert "__libc_start_main" in dump_with("+sys_ptrace,+dac_read_search").stdout
