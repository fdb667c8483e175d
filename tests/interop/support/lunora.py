"""A stand-in for a Lunora deployment, written from its protocol. No real one can run here."""

import json
import threading
from typing import Any

from .commands import CHECKOUT
from .recorder import Request

TAG = "$lunora.wire$"
ADMIN_TOKEN = "admin-token-1"
USER_TOKEN = "user-token-1"


class Pantry:
    """The app of tests/fixtures/lunora.json. It keeps values as they came, and is as strict as the validators."""

    def __init__(self) -> None:
        self.shards: dict[str | None, list[Any]] = {}
        self.runs = 0
        # The id and the prompt of each thread's latest run.
        self.threads: dict[str, tuple[str, str]] = {}
        # Agents keep running while this is clear.
        self.agents_may_finish = threading.Event()
        # The next mutation is carried out, and then reported as a passing fault.
        self.loses_next_reply = False
        self._replies: dict[str | None, Any] = {}
        self._document = json.loads((CHECKOUT / "tests/fixtures/lunora.json").read_text())

    def answer(self, request: Request) -> tuple[int, Any]:
        token = request.header("authorization")
        if request.target.startswith("/_lunora/admin/"):
            return self._admin(request.target) if token == f"Bearer {ADMIN_TOKEN}" else _error(403, "ADMIN_FORBIDDEN")
        if (request.method, request.target) != ("POST", "/_lunora/rpc"):
            return _error(404, "NOT_FOUND")
        if token != f"Bearer {USER_TOKEN}":
            return _error(401, "UNAUTHORIZED")
        mutation = request.header("x-lunora-mutation-id")
        if mutation is None:
            return self._run(request.json())
        if mutation not in self._replies:
            self._replies[mutation] = self._run(request.json())
        is_lost, self.loses_next_reply = self.loses_next_reply, False
        return _error(503, "SHARD_UNAVAILABLE") if is_lost else self._replies[mutation]

    def _admin(self, route: str) -> tuple[int, Any]:
        if route.endswith("/functions"):
            return 200, {"functions": self._document["functions"]}
        if route.endswith("/openrpc"):
            return 200, {key: value for key, value in self._document.items() if key != "functions"}
        return _error(400, "GLOBALS_NOT_CONFIGURED")

    def _run(self, call: Any) -> tuple[int, Any]:
        args, jars = call["args"], self.shards.setdefault(call.get("shardKey"), [])
        result: Any
        match call["functionPath"]:
            case "jars:add":
                match args["grams"], args["label"].get("photo"):
                    case ["$lunora.wire$", "bigint", str(grams)], None | ["$lunora.wire$", "bytes", _, "ArrayBuffer"]:
                        if int(grams) < 0:
                            return _error(422, "UNPROCESSABLE", data={"least": [TAG, "bigint", "0"]})
                    case _:
                        return _error(400, "VALIDATION_ERROR")
                jars.append(args)
                result = f"jar{len(jars)}"
            case "jars:list":
                result = jars
            case "agents:agentRun":
                self.runs += 1
                self.threads[args["threadKey"]] = (f"run{self.runs}", args["input"])
                result = {"id": f"run{self.runs}"}
            case "agents:agentThread":
                status = "idle" if self.agents_may_finish.is_set() else "running"
                result = {"status": status, "instanceId": self.threads[args["key"]][0]}
            case "agents:agentMessages":
                result = [
                    {"role": "assistant", "content": f"Done: {self.threads[args['key']][1]}"},
                    {"role": "assistant", "content": "Tidying up", "toolCalls": [{"name": "tidy"}]},
                ]
            case _:
                return _error(404, "FUNCTION_NOT_FOUND")
        return 200, {"result": result}


def _error(status: int, code: str, **more: Any) -> tuple[int, Any]:
    return status, {"error": {"code": code, "message": code.lower(), **more}}
