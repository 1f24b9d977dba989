"""Draw the README's picture from a real `mannerly demo`: `python tests/docs/demo_picture.py`."""

import io
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

COLUMNS = 104
PICTURE = Path(__file__).parents[2] / "docs/images/demo.svg"


def record():
    ours, theirs = pty.openpty()
    env = {"TERM": "xterm", "COLUMNS": str(COLUMNS), "LANG": "C.UTF-8"}
    with subprocess.Popen([sys.executable, "-m", "mannerly", "demo"], stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        written = b""
        with suppress(OSError):  # Linux's end of file for a terminal
            while piece := os.read(ours, 4096):
                written += piece
    return written.decode()


def last_screen(written):
    """What is left once the progress display has erased itself."""
    lines = [""]
    for piece in re.split(r"(\n|\x1b\[1A|\x1b\[2K)", re.sub(r"\r|\x1b\[\?25[hl]", "", written)):
        match piece:
            case "\n":
                lines.append("")
            case "\x1b[1A":
                lines.pop()
            case "\x1b[2K":
                lines[-1] = ""
            case _:
                lines[-1] += piece
    return "\n".join(lines).rstrip()


if __name__ == "__main__":
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    console.print(Text.from_ansi(re.sub(r"/\S+/mannerly.db", "…/mannerly.db", last_screen(record()))))
    svg = console.export_svg(title="make demo", theme=MONOKAI, unique_id="demo")
    without_web_fonts = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    PICTURE.write_text(re.sub(r" +\n", "\n", without_web_fonts), "utf-8")
