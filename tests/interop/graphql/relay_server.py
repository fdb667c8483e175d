"""Sixty pots in a Relay connection, which Strawberry pages."""

import strawberry
from strawberry import relay
from strawberry.asgi import GraphQL


@strawberry.type
class Pot(relay.Node):
    number: relay.NodeID[int]
    name: str


@strawberry.type
class Query:
    @relay.connection(relay.ListConnection[Pot])  # type: ignore[untyped-decorator]
    def pots(self) -> list[Pot]:
        return [Pot(number=number, name=f"pot-{number}") for number in range(60)]


app = GraphQL(strawberry.Schema(Query))
