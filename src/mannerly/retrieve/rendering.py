"""A retrieved page, once its scripts have run."""

from mannerly.errors import Unreachable
from mannerly.gate.request import Call
from mannerly.gate.session import GateSession
from mannerly.job.render import Render
from mannerly.parse.document import Document
from mannerly.render.page import Draft, Order, needs_browser
from mannerly.render.session import SessionRenderer
from mannerly.rules.reasons import Code
from mannerly.rules.scope import Scope


class Browsing(SessionRenderer):
    def page(self, session: GateSession, call: Call, route: str, sent: Document) -> Document | str:
        """The rendered page, or the URL that a script redirects to. Raises NotFetched."""
        draft, names = (
            Draft(call.url + route, sent.headers, sent.body),
            Scope(session.job.source[0], {}).names,
        )
        if not needs_browser(draft, how := Render()):
            return sent
        page = self.render(draft, Order(how, named=call.named, names=names), session.submit).result()
        if page.fault:
            raise Unreachable(call.shown_url, Code.RENDER.reason(why=page.fault).text)
        return page.redirect or Document(draft.url, page.headers, page.body)
