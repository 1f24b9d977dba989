"""What one rendered page may cost. Its running time is the job's `timeout`, and its size `max_size`."""

MOST_MEMORY = 2**30
MOST_REQUESTS = 500
REQUESTS_PER_MOVE = 5
"""So many more for each click or scroll."""
MOST_CLICKS = 200
MOST_SCROLLS = 500
MOST_BROWSERS = 4
"""In one process. Each renders one page at a time."""
LONGEST_WAIT = 60.0
"""Seconds on the page's clock, for `wait_for`, and for a page that goes on loading."""
