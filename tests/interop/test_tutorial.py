"""docs/tutorial.md, followed from top to bottom in an empty folder. An official client makes the model's calls."""

import json
import os
import re
import sys
from pathlib import Path

from support import manual, product
from support.clients import Remote, connect
from support.commands import CHECKOUT
from support.replica import eventually
from support.servers import answers, free_port
from support.shell import shell

SHOWN_APPROVAL = "18xrehn9"
TIME = r"\d{4}-\d\d-\d\dT[\d:.]+Z"


def is_as_shown(printed, shown):
    """`...` stands for any text, and one time for any other."""
    printed, shown = (re.sub(TIME, "TIME", text).strip() for text in (printed, shown))
    pattern = ".*".join(re.escape(part.removesuffix("\n")) for part in shown.split("..."))
    return re.fullmatch(pattern, printed, re.DOTALL)


class Reader:
    def __init__(self, terminal):
        self.terminal = terminal
        self.approval = SHOWN_APPROVAL
        self.called = []

    def follow(self, example):
        text = example.text.replace(SHOWN_APPROVAL, self.approval)
        if example.language == "console":
            before, *steps = re.split(r"^\$ ", text, flags=re.MULTILINE)
            assert not before
            for step in steps:
                self.type(*step.split("\n", 1))
        elif example.language == "text":
            self.ask(*re.fullmatch(r"call: +(\w+) (.*)\nresult: (.*)\n", text).groups())
        else:
            name = re.search(r"`(\S+)`:\s*$", example.introduction)[1]
            (self.terminal.folder() / name).write_text(text)

    def type(self, command, shown):
        printed = self.terminal.run(command)
        assert is_as_shown(printed, shown), f"{command} printed:\n{printed}"
        if command.endswith("&"):
            port = int(re.search(r"--(?:port|http) (\d+)", command)[1])
            eventually(lambda: answers(port))

    def ask(self, tool, arguments, shown):
        """Reaches the server as a client that starts in this folder would."""
        entry = json.loads((self.terminal.folder() / ".mcp.json").read_text())["mcpServers"]["pantry"]
        written = entry.get("env") or entry.get("headers") or {}
        filled = {name: self.terminal.expand(value) for name, value in written.items()}
        server = Remote(entry["url"], filled) if "url" in entry else [entry["command"], *entry.get("args", [])]
        with connect(server, filled) as client:
            assert tool in client.tools()
            printed = client.call(tool, json.loads(arguments))["content"][0]["text"]
        self.approval = json.loads(printed).get("error", {}).get("approval", self.approval)
        assert is_as_shown(printed, shown.replace(SHOWN_APPROVAL, self.approval)), printed
        self.called.append((entry.get("url") or Path(entry["command"]).name, tool))


def test_the_tutorial_works_from_an_empty_folder(tmp_path):
    port = free_port()
    changes = {
        "8000": str(free_port()),
        "8080": str(port),
        # A fresh copy of the libraries would be compiled again. tests/cli/vendored.rs builds one.
        "--out pantry": f"--out pantry --runtime-path {CHECKOUT}",
    }
    page = manual.read("tutorial.md")
    # In one pass, since one port's number may hold the other's.
    page = re.sub("|".join(changes), lambda found: changes[found[0]], page)
    path = os.pathsep.join([str(product.mcpgen().parent), str(Path(sys.executable).parent), os.environ["PATH"]])

    with shell(tmp_path, {"PATH": path, "CARGO_TARGET_DIR": str(product.SHARED_TARGET)}) as terminal:
        reader = Reader(terminal)
        for example in manual.examples_in(page):
            reader.follow(example)
        eventually(lambda: not answers(port))

    url = f"http://127.0.0.1:{port}/mcp"
    expected = [("mcpgen", "list_items"), ("pantry", "shopping_list"), (url, "set_count"), (url, "set_count")]
    assert reader.called == expected
