"""The proxy that the environment names, or else the settings of macOS or Windows."""

import os
import urllib.request
from collections.abc import Sequence
from functools import lru_cache

from mannerly.net.egress import Pool, ProxyConfig


def proxy_pool(exits: Sequence[ProxyConfig]) -> Pool:
    of_system = urllib.request.getproxies().items() - urllib.request.getproxies_environment().items()
    if not of_system:
        return Pool(exits, os.environ)
    as_variables = {f"{scheme.upper()}_PROXY": url for scheme, url in of_system}
    if socks := as_variables.pop("SOCKS_PROXY", None):  # macOS gives it with http://
        as_variables["ALL_PROXY"] = f"socks5h://{socks.rpartition('://')[2]}"
    return Pool(exits, {**os.environ, **as_variables}, lru_cache(4096)(urllib.request.proxy_bypass))
