"""What `follow` takes: the links of a page by CSS, or a URL for each item of an API."""

from functools import cache
from typing import Annotated

from pydantic import AfterValidator, Field, TypeAdapter, WrapValidator

from mannerly.job.table import Table
from mannerly.job.values import Css, JsonPath, Text
from mannerly.parse.url_template import check_template


class FollowItems(Table):
    """For api: ask for the details of each item."""

    each: JsonPath = Field(description='Where the items are, like "$.items[*]".')
    url: Annotated[Text, AfterValidator(check_template)] = Field(
        description='The URL of an item, with its values in braces, like "/v1/teas/{id}".'
    )


@cache
def _css() -> TypeAdapter[str]:
    return TypeAdapter(Css)


def _by_shape(value: object, _: object) -> object:
    """A union would report the mistakes of both its kinds."""
    if isinstance(value, dict | FollowItems):
        return FollowItems.model_validate(value)
    return _css().validate_python(value)


Follow = Annotated[Css | FollowItems, WrapValidator(_by_shape)]
