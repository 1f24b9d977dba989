"""Stores hold these keys, so they may never change."""

import pytest

from mannerly.model import RequestSpec
from mannerly.rules.tasks import policy_key, task_key


@pytest.mark.parametrize(
    ("request_", "key"),
    [
        (("https://shop.example/",), "006edf0cf7d5ae539d109cc48af67054"),
        (("https://shop.example/a?b=1&utm_source=x",), "592947c3e0a80c1bd3393ac87974146b"),
        (("http://shop.example/caf%C3%A9",), "1281a3f47792aa0d5edbf99ef4a16294"),
    ],
)
def test_a_released_key_stays_the_same(request_, key):
    assert task_key(*request_).hex() == key


def test_a_released_policy_key_stays_the_same():
    assert policy_key("https://shop.example/robots.txt", 7).hex() == "54d9cc4d19b786043dc18c6f64cfc445"


def test_method_body_and_variant_make_another_task_but_context_does_not():
    specs = [
        RequestSpec(),
        RequestSpec("POST"),
        RequestSpec("POST", "a=1"),
        RequestSpec("POST", "a=2"),
        RequestSpec(variant="#/a"),
    ]
    assert len({task_key("https://shop.example/", spec) for spec in specs}) == len(specs)
    assert task_key("https://shop.example/", RequestSpec(context="1")) == task_key("https://shop.example/")
    assert [RequestSpec.from_json(spec.to_json()) for spec in specs] == specs
