"""The keys of a job that runs for months: how often pages are asked for again, and what is kept."""

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from mannerly.job import secrets
from mannerly.job.mistakes import Mistake
from mannerly.job.table import Table
from mannerly.job.values import Duration, Text


class Revisit(Table):
    """The bounds of the time between two visits, within which it is learnt for each page."""

    min: Duration = Field(description="The shortest time, at which a new page starts.")
    max: Duration = Field(description="The longest time.")

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.max < self.min:
            raise Mistake("is shorter than min; swap them", "max")
        return self


class Keep(Table):
    """How long the past is kept. Default: for ever."""

    versions: Duration | None = Field(default=None, description="A page's versions, once they are replaced.")
    audit: Duration | None = Field(default=None, description="The audit log, and the record of runs.")


def _as_bounds(value: object) -> object:
    return value if isinstance(value, dict | Revisit) else {"min": value, "max": value}


def _webhook(text: str) -> str:
    if not secrets.references(secrets.check_references(text)):
        raise ValueError(
            'a URL here would be stored; write "${HOOK_URL}" and set HOOK_URL in the environment'
        )
    return text


Schedule = Annotated[Revisit, BeforeValidator(_as_bounds, json_schema_input_type=Revisit | str | float)]
Webhook = Annotated[Text, AfterValidator(_webhook)]
