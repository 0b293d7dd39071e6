"""Print pip constraints that hold each dependency at the lowest version that is allowed."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
extras = [group for name, group in project["optional-dependencies"].items() if name != "dev"]
for group in [project["dependencies"], *extras]:
    for requirement in group:
        match = re.match(r"([\w.-]+)(?:\[.*\])?>=([\d.]+)", requirement)
        if not match:
            raise SystemExit(f"{requirement} has no lower bound")
        print(f"{match[1]}=={match[2]}")
