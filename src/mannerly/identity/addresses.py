"""The addresses at which sites see a job. Of a proxy's URL, only a public IP address is ever taken."""

import json
from ipaddress import ip_network

from mannerly.job import Egress, Job
from mannerly.parse import urls
from mannerly.units import iso_time


def of_exit(egress: Egress) -> tuple[str, ...]:
    """Those that the job states. Else the proxy's own, which is right for a proxy on one machine."""
    if egress.addresses:
        return egress.addresses
    host = urls.host(f"http://{egress.proxy.partition('://')[2].rpartition('@')[2]}")
    try:
        return () if urls.is_private(host) else (str(ip_network(host)),)
    except ValueError:  # a name, or a variable
        return ()


def of_job(job: Job) -> list[str]:
    return list(dict.fromkeys([*job.addresses, *(one for egress in job.egress for one in of_exit(egress))]))


def as_json(networks: list[str], now: float) -> str:
    """In the shape that the large crawlers publish, which firewalls can read already."""
    prefixes = [{f"ipv{ip_network(network).version}Prefix": network} for network in networks]
    return json.dumps({"creationTime": iso_time(now), "prefixes": prefixes}, indent=2) + "\n"
