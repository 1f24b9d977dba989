"""How a `job`, one `url` or a run's `summary` stands, for people to read.

`judgement` alone decides whether a job is complete, from `task_problems`, `site_problems` and
`row_problems`. `notifications` tells the job's webhook.
"""
