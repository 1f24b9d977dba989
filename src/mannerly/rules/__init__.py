"""Decisions, as pure functions. The time and any randomness come in as arguments.

- The words: `tasks` and `reasons`.
- What may be asked for: `robots`, `rights`, `site`, `policy_history`, `opt_outs`, `takedowns`.
- What is wanted: `scope`, `traps`, `params`, `followed`; and when again, `schedule`.
- When a request may go: `limits`, `naming`, `state`, `budget`, `pace`, `gaps`, `noise`.
- What a response means: `verdict`, with `challenge`, `throttle`, `outage` and `redirects`.
- How a listing goes on: `listing`, `api_listing`, `positions`.
- Whether a run's rows are right: `chains`, `twins`, `expect`.
"""
