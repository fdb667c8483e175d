"""A compiled binary against a real JSON-RPC server, from the package `openrpc`."""

import asyncio
import json

import pytest
from openrpc import ParamStructure, RPCApp
from pydantic import BaseModel

from support import product
from support.clients import connect
from support.recorder import recording

rpc = RPCApp()
folders = {}


class Folder(BaseModel):
    name: str
    size: int
    children: list["Folder"] = []


@rpc.method(param_structure=ParamStructure.BY_NAME)
async def put_folder(key: str, folder: Folder) -> bool:
    folders[key] = folder
    return True


@rpc.method(param_structure=ParamStructure.BY_POSITION)
async def get_folder(key: str, prefix: str = "/", suffix: str = "") -> Folder:
    return folders[key].model_copy(update={"name": prefix + folders[key].name + suffix})


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    def answer(request):
        if request.method != "POST" or request.target != "/":
            return 405, {}
        return 200, json.loads(asyncio.run(rpc.process(request.body.decode())))

    with recording(answer) as server:
        crate = product.pull(tmp_path_factory.mktemp("openrpc") / "interop-openrpc", "--url", server.url)
        with (crate / "mcpgen.toml").open("a") as config:
            config.write('[tools."get_*"]\neffect = "read"\n')
        yield product.build(crate)


def test_a_recursive_value_is_written_by_name_and_read_by_position(binary):
    tree = {"name": "a", "size": 2**63 - 1, "children": [{"name": "b", "size": 0, "children": []}]}
    with connect([binary, "--allow-writes"]) as client:
        assert client.data("put_folder", {"key": "k", "folder": tree}) == {"result": True}
    with connect([binary]) as client:
        assert client.tools().keys() == {"get_folder"}
        assert client.data("get_folder", {"key": "k", "suffix": "!"}) == {**tree, "name": "/a!"}
        failure = client.error("get_folder", {"key": "missing"})
        assert (failure["code"], failure["details"]["code"]) == ("backend_error", -32000)
