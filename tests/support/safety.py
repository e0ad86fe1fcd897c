"""What tests of harm share: proof that the dangerous thing happened, and the tracer's process."""

from .live import children_of, state_of
from .processes import status_of, wait_until


def assert_sampled_running(profile, *function):
    """Only a stop or a perf event yields the stack of a running thread."""
    assert profile.select(*function, state="running", where=lambda sample: sample.whole), profile


def tracer_of(pid):
    """The tracer process of the wcprof with this id."""
    return wait_until(
        lambda: next((c for c in children_of(pid) if status_of(c)["Name"] == "wcp-tracer"), None)
    )


def has_ended(pid):
    try:
        return state_of(pid) in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return True
