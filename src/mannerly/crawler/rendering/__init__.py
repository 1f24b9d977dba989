"""A crawl whose pages are rendered: the worker, and the requests that its pages make."""
