"""The practice shop: a small site on loopback with a real rate limit, for the demo and the tests."""

from mannerly.practice.pages import Product
from mannerly.practice.shop import Shop, Visit

__all__ = ["Product", "Shop", "Visit"]
