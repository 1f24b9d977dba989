"""`mannerly schema`."""

import json


def schema() -> None:
    """Print a JSON Schema of the job file, for an editor.

    \b
    Example:
      mannerly schema > job.schema.json
    Then start a job file with the line: #:schema ./job.schema.json
    """
    from mannerly.job import Job

    print(json.dumps(Job.model_json_schema(), indent=2))
