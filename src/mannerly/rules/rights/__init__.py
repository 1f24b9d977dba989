"""Rights: what a site allows for each purpose, and under which licence.

Two questions are kept apart. `signals` and `judge` find out whether the site has said no;
`declared_license` and `grant`, whether anybody has said yes.
"""

from mannerly.rules.rights.anchors import software_license
from mannerly.rules.rights.declared import DEFAULT_LICENSES, Grant, License, declared_license, grant
from mannerly.rules.rights.gather import SitePolicy, signals
from mannerly.rules.rights.notices import forbids_copying
from mannerly.rules.rights.rsl import Rsl, rsl_links
from mannerly.rules.rights.spdx import spdx_id
from mannerly.rules.rights.tdmrep import TdmRep
from mannerly.rules.rights.verdict import RightsVerdict, Signal, judge

__all__ = [
    "DEFAULT_LICENSES",
    "Grant",
    "License",
    "RightsVerdict",
    "Rsl",
    "Signal",
    "SitePolicy",
    "TdmRep",
    "declared_license",
    "forbids_copying",
    "grant",
    "judge",
    "rsl_links",
    "signals",
    "software_license",
    "spdx_id",
]
