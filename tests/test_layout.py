"""The source is laid out as docs/architecture.md says."""

import re

from support import ROOT


def test_dependencies_point_down_the_table_of_folders():
    table = (ROOT / "docs/architecture.md").read_text().split("## Source")[1].split("##")[0]
    rows = [
        re.findall(r"`(\w+)`", line.split("|")[1]) for line in re.findall(r"^\| `.*", table, re.M)
    ]
    level = {folder: number for number, row in enumerate(rows) for folder in row}
    assert set(level) == {path.name for path in (ROOT / "src").iterdir() if path.is_dir()}
    for folder in level:
        for path in (ROOT / "src" / folder).rglob("*.[ch]"):
            for used in re.findall(r'^#include "(\w+)/', path.read_text(), re.M):
                assert used == folder or level[used] > level[folder], f"{path} includes {used}/"
