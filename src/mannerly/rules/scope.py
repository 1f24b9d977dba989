"""Which URLs a source wants."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from urllib.parse import unquote

from mannerly.job import Source
from mannerly.parse import media, urls
from mannerly.rules.reasons import Code, Reason
from mannerly.rules.tasks import SITEMAP_ROLES, Role


def url_patterns(patterns: Sequence[str]) -> Callable[[str], bool]:
    """A test of URLs against globs, each for the whole URL, its path, or its path and query.

    One that starts with "!" takes URLs out again: of those that the others match, or else of all.
    """
    if barred := [pattern[1:] for pattern in patterns if pattern.startswith("!")]:
        is_barred = url_patterns(barred)
        is_wanted = url_patterns([pattern for pattern in patterns if not pattern.startswith("!")] or ["*"])
        return lambda url: is_wanted(url) and not is_barred(url)
    globs = [urls.glob(pattern) for pattern in patterns]

    def matches(url: str) -> bool:
        forms = {url, urls.target(url), urls.path(url)}
        if "%" in url:
            forms |= {unquote(form) for form in forms}
        return any(glob(form) for glob in globs for form in forms)

    return matches


def root_of(start: str) -> tuple[str, str]:
    """What a start URL puts in scope."""
    return _server(start), urls.folder(start)


class Scope:
    """`moves` says where start URLs have redirected, which moves their folders."""

    def __init__(self, source: Source, moves: Mapping[str, str]) -> None:
        roots = [moves.get(start, start) for start in source.start if "://" in start]
        self._folders: dict[str, list[str]] = {}
        """By server: sorted, and none inside another, so that only one can hold a path."""
        for server, folder in sorted(map(root_of, roots)):
            folders = self._folders.setdefault(server, [])
            if not (folders and folder.startswith(folders[-1])):
                folders.append(folder)
        self._first_folder = urls.origin(roots[0]) + urls.folder(roots[0]) if roots else None
        self._sites = {_site(root) for root in roots}
        self._named = self._sites | {urls.site(host) for host in source.hosts if "*" not in host}
        self._more_hosts = [urls.glob(pattern) for pattern in source.hosts]
        self._included = url_patterns(source.include) if source.include else None
        self._excluded = url_patterns(source.exclude) if source.exclude else None
        self._types = [urls.glob(pattern) for pattern in source.types]
        self._has_list = bool(source.urls)

    def holds(self, url: str, role: Role, *, paging: bool = False, named: bool = False) -> bool:
        """`include` takes the place of the start folder, and does not stop a listing's next page.

        `named` says that the user named the URL's host, as a URL list does.
        """
        if role is Role.START:
            return self.has_host(url)
        if self.excludes(url):
            return False
        if role in SITEMAP_ROLES:
            return True
        if self._included and not (paging or self._included(url)):
            return False
        if role is Role.LINK:
            if self._included:
                return self.has_host(url)
            if self._first_folder and url.startswith(self._first_folder):  # most links
                return True
            if folders := self._folders.get(_server(url)):
                path = urls.path(url)
                return path.startswith(folders[bisect_right(folders, path) - 1])
            return self._is_more(urls.host(url))
        return role in (Role.LISTED, Role.ITEM) or (named and self._has_list) or self.has_host(url)

    def excludes(self, url: str) -> bool:
        return self._excluded is not None and self._excluded(url)

    def has_host(self, url: str) -> bool:
        return _site(url) in self._sites or self._is_more(urls.host(url))

    def names(self, host: str) -> bool:
        """Whether the job spells this host out, which lets it be a private one."""
        return urls.site(host) in self._named

    def wants_type(self, content_type: str) -> bool:
        media_type = media.media_type(content_type)
        return not media.is_download(media_type) or any(glob(media_type) for glob in self._types)

    def unwanted_download(self, url: str) -> Reason | None:
        """The reason to skip a URL whose name shows that it is no page."""
        kind = media.download_type(url)
        if kind is None or self.wants_type(kind):
            return None
        return Code.DOWNLOAD.reason(type=kind)

    def _is_more(self, host: str) -> bool:
        return any(glob(host) or glob(urls.site(host)) for glob in self._more_hosts)


def _site(url: str) -> str:
    return urls.site(urls.host(url))


def _server(url: str) -> str:
    """Host and any unusual port: another port is another site, another scheme is not."""
    return urls.site(url.split("/", 3)[2])
