"""What every table of a job shares: it is frozen, knows all its keys, and explains a mistake."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from mannerly.job.mistakes import Origin, explain
from mannerly.job.values import Count, Pace, Quota, Window


class FileSchema(GenerateJsonSchema):
    """The schema of the job file, which has no null and no use for Python's titles."""

    def generate(self, schema: core_schema.CoreSchema, mode: Any = "validation") -> JsonSchemaValue:
        return {"$schema": self.schema_dialect, **super().generate(schema, mode)}

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        if schema.get("default") in (None, "", ()):
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


class Table(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, hide_input_in_errors=True, serialize_by_alias=True
    )

    def __init__(self, /, **keys: Any) -> None:
        try:
            super().__init__(**keys)
        except ValidationError as error:
            raise explain(error, type(self), keys, Origin()) from None

    # Or pydantic would build nested tables through __init__, and a mistake would lose its place.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @classmethod
    def checked(cls, keys: dict[str, Any], origin: Origin, **context: object) -> Self:
        try:
            return cls.model_validate(keys, context=context)
        except ValidationError as error:
            raise explain(error, cls, keys, origin) from None

    @classmethod
    def model_json_schema(cls, *args: Any, **options: Any) -> dict[str, Any]:
        return super().model_json_schema(*args, **{"schema_generator": FileSchema, **options})

    def _derive(self, key: str, value: object) -> None:
        """Fill in a default that depends on other keys. Only a validator calls this."""
        self.__dict__[key] = value


class Paced(Table):
    """The limits that a source sets for each of its hosts, and a named budget for all of its hosts."""

    rate: Pace | None = Field(
        default=None, description="A ceiling, evenly spaced. Default: one request a second."
    )
    burst: Count | None = Field(default=None, description="How many requests may go at once after a rest.")
    per_host: Count | None = Field(default=None, description="Requests in flight at a time. Default: 1.")
    quota: Quota | None = Field(default=None, description="The most requests in any window of this length.")
    hours: Window | None = Field(default=None, description="The daily window in which requests may be sent.")
