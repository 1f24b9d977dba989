"""What an inspection has found."""

from dataclasses import dataclass, field

from mannerly.export.rows import Row
from mannerly.model import Purpose
from mannerly.parse.media import Kind
from mannerly.rules import rights
from mannerly.rules.limits import Limits
from mannerly.rules.robots import Robots


@dataclass(frozen=True, slots=True)
class Lead:
    """A link that is worth a person's look."""

    url: str
    label: str


@dataclass(slots=True)
class PageHints:
    """What the page itself tells."""

    kind: Kind
    title: str | None = None
    feeds: list[str] = field(default_factory=list)
    apis: list[Lead] = field(default_factory=list)
    datasets: list[Lead] = field(default_factory=list)
    terms: list[Lead] = field(default_factory=list)
    license: rights.License | None = None
    notice: str | None = None
    """The sentence in which it forbids copying."""
    signals: list[rights.Signal] = field(default_factory=list)
    rsl_files: list[str] = field(default_factory=list)
    """Those that it links to."""
    needs_scripts: bool = False
    called: list[Lead] = field(default_factory=list)
    """Those of `apis` from which its scripts take its content."""
    download_types: list[str] = field(default_factory=list)
    """Of a response that is no page: the `types` without which a crawl skips it."""
    items_path: str | None = None
    """Of a JSON response: where its items seem to be."""
    has_next_link: bool = False
    """In its Link header."""


@dataclass(slots=True)
class SitemapCount:
    """The pages that a site's sitemaps list."""

    sitemaps: list[str] = field(default_factory=list)
    """Those at the top, not the ones that an index lists."""
    is_guessed: bool = False
    """Nothing names the sitemap, so a crawl would not find it."""
    pages: int | None = None
    wanted: int | None = None
    """Those under the URL's folder that robots.txt allows."""
    files_read: int = 0
    files_known: int = 0

    @property
    def is_estimate(self) -> bool:
        """Whether there may be more pages than were counted."""
        return self.files_read < self.files_known


@dataclass(slots=True)
class Findings:
    """About one URL and its site."""

    asked: str
    url: str
    """After redirects."""
    agent: str
    at: float
    allowed: bool = False
    reason: str = ""
    robots: Robots | None = None
    """None if it could not be read."""
    limits: Limits = field(default_factory=Limits)
    trouble: str | None = None
    """Why a page that is allowed was not to be had."""
    is_refused: bool = False
    is_rendered: bool = False
    """The page's scripts have been run."""
    hints: PageHints | None = None
    purposes: dict[Purpose, rights.RightsVerdict] = field(default_factory=dict)
    sitemap_count: SitemapCount = field(default_factory=SitemapCount)
    unchecked: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Trial:
    """A source's selectors, tried on its first pages."""

    pages: list[Lead] = field(default_factory=list)
    """Each with what came of it."""
    rows: list[Row] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Inspection:
    """Of a URL, or of one source of a job. An archive has no site to ask."""

    findings: Findings | None
    source: str | None = None
    trial: Trial | None = None
