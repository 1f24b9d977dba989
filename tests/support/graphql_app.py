"""A GraphQL server on the port that is given. The price of tea 12 cannot be resolved."""

import sys

import uvicorn
from ariadne import ObjectType, QueryType, make_executable_schema
from ariadne.asgi import GraphQL

TYPES = """
type Query { teas(first: Int = 10, after: String, skip: Int): Teas! }
type Teas { nodes: [Tea!]!, totalCount: Int!, pageInfo: PageInfo! }
type PageInfo { endCursor: String, hasNextPage: Boolean! }
type Tea { id: Int!, price: Float }
"""
COUNT = 25
query, tea = QueryType(), ObjectType("Tea")


@query.field("teas")
def teas(_, __, first, after=None, skip=None):
    start = int(after or skip or 0)
    end = min(start + first, COUNT)
    info = {"endCursor": str(end), "hasNextPage": end < COUNT}
    return {"nodes": [{"id": n} for n in range(start, end)], "totalCount": COUNT, "pageInfo": info}


@tea.field("price")
def price(one, _):
    if one["id"] == 12:
        raise LookupError("the price list is away")
    return 1.5


if __name__ == "__main__":
    uvicorn.run(GraphQL(make_executable_schema(TYPES, query, tea)), host="127.0.0.1", port=int(sys.argv[1]))
