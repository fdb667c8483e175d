"""A binary pulled from a real Temporal server (Swagger 2 made from protobuf, served as plain text)."""

from support import product
from support.clients import connect


def test_a_workflow_is_started_and_read(temporal, tmp_path):
    crate = product.pull(tmp_path / "interop-temporal", "--url", f"{temporal.url}/swagger.json")
    routes = product.tools_by_route(crate)
    start = routes["POST /api/v1/namespaces/{namespace}/workflows/{workflowId}"]
    describe = routes["GET /api/v1/namespaces/{namespace}/workflows/{execution.workflowId}"]

    with connect([product.build(crate), "--allow-writes", "--tools", "all"], client="typescript-v2-modern") as client:
        assert len(client.tools()) == 194
        workflow = {"workflowType": {"name": "Demo"}, "taskQueue": {"name": "q"}}
        started = client.data(start, {"namespace": "default", "workflowId": "order 1", "body": workflow})
        assert started["started"] is True

        read = client.data(describe, {"namespace": "default", "execution.workflowId": "order 1"})
        info = read["workflowExecutionInfo"]
        assert info["execution"] == {"workflowId": "order 1", "runId": started["runId"]}
        assert (info["status"], info["historyLength"]) == ("WORKFLOW_EXECUTION_STATUS_RUNNING", "2")

        assert client.error(describe, {"namespace": "default", "execution.workflowId": "none"})["code"] == "not_found"
