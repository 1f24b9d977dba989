"""Jobs: one validated, frozen model, whether it comes from a TOML file, from flags or from Python."""

from mannerly.job.extract import Extract, parse_field_flag
from mannerly.job.load import load_job, make_job
from mannerly.job.root import Egress, Expect, Job, NamedBudget, Robots, Signing
from mannerly.job.source import Paginate, Source

__all__ = [
    "Egress",
    "Expect",
    "Extract",
    "Job",
    "NamedBudget",
    "Paginate",
    "Robots",
    "Signing",
    "Source",
    "load_job",
    "make_job",
    "parse_field_flag",
]
