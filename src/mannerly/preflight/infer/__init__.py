"""A job's selectors, worked out from a few pages. All of it is pure.

`listings` finds the repeated items of a page. `cards`, `tables` and `item_pages` propose their fields, and
`responses` those of JSON and XML. `examples` finds a field from its value. Each proposal is tried on
`samples`.
"""
