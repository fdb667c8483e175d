"""The real Codex and Gemini CLI, each with an empty home and a mock model that calls one tool."""

import json
import os
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import product
from .commands import installed
from .namespace import Namespace
from .recorder import Request, recording

SECONDS = 180

CODEX_SETTINGS = """\
model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false
model_providers.mock = {{ name = "mock", base_url = "{model}/v1", wire_api = "responses" }}
"""

GEMINI_SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
}


@dataclass
class Turn:
    """What the model was shown: each tool of the server by its name, and the result of its call."""

    wanted: str
    arguments: Mapping[str, Any]
    tools: dict[str, Any] = field(default_factory=dict)
    result: str | None = None


class Agent(ABC):
    name: str
    # What the client calls the server.
    server = "desk"

    def __init__(self, folder: Path, network: Namespace) -> None:
        self.home, self.project, self.network = folder / "home", folder / "project", network
        self.home.mkdir()
        self.project.mkdir()
        programs = [installed("node22") / "bin", installed("agents") / "node_modules/.bin", os.defpath]
        # All that the client and `install` get.
        self.env = {"HOME": str(self.home), "PATH": os.pathsep.join(map(str, programs))}

    def mcpgen(self, *arguments: str | Path) -> str:
        return self._run(product.mcpgen(), *arguments)

    def install(self, *flags: str | Path) -> str:
        return self.mcpgen("install", self.name, "--name", self.server, *flags)

    @abstractmethod
    def ask(self, tool: str, arguments: Mapping[str, Any]) -> Turn:
        """Runs the client once. Its model calls this tool, if it is shown it."""

    def _run(self, *command: str | Path, env: Mapping[str, str] | None = None) -> str:
        done = subprocess.run(
            [*self.network.enter, *command],
            env={**self.env, **(env or {})},
            cwd=self.project,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=SECONDS,
        )
        if done.returncode:
            raise RuntimeError(f"{command[0]} exited with {done.returncode}\n{done.stdout}")
        # For pytest to show if the test fails.
        print(done.stdout)
        return done.stdout


class Codex(Agent):
    name = "codex"

    def trust(self) -> None:
        """As Codex records it when its user agrees."""
        (self.home / ".codex").mkdir(exist_ok=True)
        with (self.home / ".codex/config.toml").open("a") as settings:
            settings.write(f'\n[projects."{self.project}"]\ntrust_level = "trusted"\n')

    def ask(self, tool: str, arguments: Mapping[str, Any], *settings: str) -> Turn:
        turn = Turn(tool, arguments)
        with recording(lambda request: self._answer(request, turn), self.network.listener()) as model:
            lines = [*CODEX_SETTINGS.format(model=model.url).splitlines(), *settings]
            flags = [word for line in lines for word in ("-c", line)]
            self._run("codex", "exec", "--skip-git-repo-check", *flags, "Go")
            assert model.requests, "the model was never asked"
        return turn

    def _answer(self, request: Request, turn: Turn) -> tuple[int, Any]:
        if not request.target.endswith("/responses"):
            return 404, {}
        asked, prefix = request.json(), f"mcp__{self.server}"
        spaces = [tool for tool in asked.get("tools", []) if tool.get("name") == prefix]
        turn.tools = {tool["name"]: tool for space in spaces for tool in space["tools"]}
        for item in asked["input"]:
            if item.get("type") == "function_call_output":
                output = item["output"]
                turn.result = output if isinstance(output, str) else "".join(part["text"] for part in output)
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done"}]}
        if turn.result is None and turn.wanted in turn.tools:
            call = {"namespace": prefix, "name": turn.wanted, "arguments": json.dumps(turn.arguments)}
            item = {"type": "function_call", "call_id": "1", **call}
        done = {"type": "response.output_item.done", "item": item}
        return 200, _events(done, {"type": "response.completed", "response": {"id": "1"}})


class Gemini(Agent):
    name = "gemini"

    def __init__(self, folder: Path, network: Namespace) -> None:
        super().__init__(folder, network)
        # Not the home folder, so that `install --user` has to honour the variable.
        self.own = folder / "gemini/.gemini"
        self.own.mkdir(parents=True)
        self.env["GEMINI_CLI_HOME"] = str(self.own.parent)
        (self.own / "settings.json").write_text(json.dumps(GEMINI_SETTINGS))

    def trust(self) -> None:
        """As Gemini CLI records it when its user agrees."""
        (self.own / "trustedFolders.json").write_text(json.dumps({str(self.project): "TRUST_FOLDER"}))

    def ask(self, tool: str, arguments: Mapping[str, Any]) -> Turn:
        turn = Turn(tool, arguments)
        with recording(lambda request: self._answer(request, turn), self.network.listener()) as model:
            env = {"GOOGLE_GEMINI_BASE_URL": model.url, "GEMINI_API_KEY": "mock", "GEMINI_CLI_NO_RELAUNCH": "true"}
            self._run("gemini", "--model", "gemini-2.5-flash", "--approval-mode", "yolo", "--prompt", "Go", env=env)
            assert model.requests, "the model was never asked"
        return turn

    def _answer(self, request: Request, turn: Turn) -> tuple[int, Any]:
        if ":streamGenerateContent" not in request.target:
            return 404, {}
        asked, prefix = request.json(), f"mcp_{self.server}_"
        declared = [tool for group in asked.get("tools", []) for tool in group.get("functionDeclarations", [])]
        turn.tools = {
            tool["name"].removeprefix(prefix): {**tool, "parameters": tool["parametersJsonSchema"]}
            for tool in declared
            if tool["name"].startswith(prefix)
        }
        for part in (part for content in asked["contents"] for part in content["parts"]):
            if "functionResponse" in part:
                turn.result = "".join(part["functionResponse"]["response"].values())
        part = {"text": "Done"}
        if turn.result is None and turn.wanted in turn.tools:
            part = {"functionCall": {"name": prefix + turn.wanted, "args": turn.arguments}}
        return 200, _events({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]})


def _events(*events: Any) -> bytes:
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()
