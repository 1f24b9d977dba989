"""Stores hold these keys, so they may never change."""

import pytest

from mannerly.rules.tasks import task_key


@pytest.mark.parametrize(
    ("request_", "key"),
    [
        (("https://shop.example/",), "006edf0cf7d5ae539d109cc48af67054"),
        (("https://shop.example/a?b=1&utm_source=x",), "592947c3e0a80c1bd3393ac87974146b"),
        (("http://shop.example/caf%C3%A9",), "1281a3f47792aa0d5edbf99ef4a16294"),
        (("https://shop.example/robots.txt", "policy for 7"), "54d9cc4d19b786043dc18c6f64cfc445"),
    ],
)
def test_a_released_key_stays_the_same(request_, key):
    assert task_key(*request_).hex() == key
