"""What markup says about itself: where documentation keeps its content, and what is never content."""

from selectolax.lexbor import LexborHTMLParser, LexborNode

_DOCUMENTATION = (
    "div.document div.body, .rst-content [role=main]",  # Sphinx
    "article.bd-article, article#furo-main-content",  # Sphinx's PyData and Furo themes
    "article.md-content__inner, .col-md-9[role=main]",  # MkDocs
    ".theme-doc-markdown",  # Docusaurus
    "#mw-content-text",  # MediaWiki
    "main .vp-doc",  # VitePress
    ".sl-markdown-content",  # Starlight
    "#content.content > main, #mdbook-content > main",  # mdBook
    ".rustdoc #main-content",
    "main article.doc",  # Antora
    ".td-content",  # Docsy
    "article.markdown-body",  # a rendered README
)
_TITLE_OUTSIDE = "h1#firstHeading, h1#_top"  # MediaWiki, Starlight

UNSEEN = """
    script, style, template, noscript, iframe, object, svg, canvas, audio, video, select, textarea, datalist,
    title, rp, rt
"""
_NEVER_CONTENT = f"""
    {UNSEEN}, nav, dialog, [role=navigation], [role=search], [role=dialog], [role=tablist],
    button:not(:is(h1, h2, h3, h4, h5, h6, dt, p) button),
    [hidden]:not([role=tabpanel], [hidden=until-found]), .sr-only, .visually-hidden, .screen-reader-text,
    .headerlink, .hash-link, .header-anchor, .anchorjs-link, .sl-anchor-link, .mw-editsection,
    .linenos, .lineno, .linenodiv, .line-numbers-rows, .line-numbers-wrapper, td.gutter, .rouge-gutter,
    .katex-html, .mwe-math-mathml-inline, .mwe-math-mathml-display
"""
IN_DOCUMENTATION = f"""
    {_NEVER_CONTENT}, .toc, #toc, div.contents.topic, .viewcode-link, .md-content__button, .md-source-file,
    .md-feedback, .tabbed-labels, .theme-doc-toc-mobile, .navbox, .vertical-navbox, .catlinks, .printfooter,
    .noprint, .ambox, .mw-jump-link, .mw-cite-backlink, sup.reference, [class*=language-] > span.lang,
    .rustdoc a.src, .rustdoc .hideme, .feedback--title, .feedback--response, .td-page-meta__lastmod,
    .footnote > .backrefs, [style*="display:none"], [style*="display: none"]
"""
AROUND_ARTICLES = f"""
    {_NEVER_CONTENT}, footer:not(blockquote footer), [role=contentinfo], [role=complementary], figcaption,
    aside:not(.footnote, .footnote-list, .footnotes, .note, .admonition, .callout, [role=note]),
    :is(div, ol, ul):is(#comments, .comments, .comment-list, .commentlist, .comments-area, #disqus_thread)
"""


def documentation(tree: LexborHTMLParser) -> list[LexborNode]:
    """The elements that hold the content, if the page comes from a generator that we know."""
    for selector in _DOCUMENTATION:
        if root := tree.css_first(selector):
            title = tree.css_first(_TITLE_OUTSIDE)
            return [title, root] if title and not root.css_first(_TITLE_OUTSIDE) else [root]
    return []


def main(body: LexborNode) -> list[LexborNode]:
    """The element that the page calls its main content, unless it calls several so."""
    marked = body.css("main") or body.css("[role=main]")
    return marked if len(marked) == 1 else []


def clutter(body: LexborNode, selector: str) -> set[int]:
    """The `mem_id` of each element to pass over."""
    permalinks = (link for link in body.css("a[href*='#']") if _is_permalink_mark(link))
    return {node.mem_id for node in (*body.css(selector), *permalinks)} - {body.mem_id}


def _is_permalink_mark(link: LexborNode) -> bool:
    return link.text(strip=True) in {"¶", "§", "#", "🔗", "⚓", "↩", "↩\ufe0e"}
