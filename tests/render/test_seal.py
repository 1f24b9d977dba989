"""Every way for a page to send something ends at the gate, or nowhere."""

# ruff: noqa: E501 (the pages are written inline)

import select
import socket

import pytest

from support.apps import app, script
from support.sites import Reply

BY_MARKUP = """
    <img src=TO/img><picture><source srcset=TO/source><img></picture><input type=image src=TO/input>
    <video src=TO/video poster=TO/poster autoplay><track src=TO/track default></video><audio src=TO/audio></audio>
    <svg><image href=TO/svg /><use href=TO/use#a /></svg><body background=TO/background>
    <object data=TO/object></object><embed src=TO/embed><iframe src=TO/frame></iframe>
    <iframe sandbox=allow-scripts srcdoc="<script>fetch('TO/sandboxed')</script>"></iframe>
    <iframe name=sink></iframe><iframe src=FILE></iframe><script src=FILE></script><script src=TO/script></script>
    <link rel=stylesheet href=TO/style><link rel=icon href=TO/icon><link rel=manifest href=TO/manifest>
    <link rel=preconnect href=TO><link rel=dns-prefetch href=TO><link rel=prefetch href=TO/prefetch>
    <link rel=prerender href=TO/prerender><link rel=preload as=font href=TO/preload crossorigin>
    <link rel=modulepreload href=TO/module><link rel=compression-dictionary href=TO/dictionary>
    <script type=speculationrules>{"prefetch": [{"urls": ["TO/guess", "/guess"]}], "prerender": [{"urls": ["TO/guess"]}]}</script>
    <style>@import "TO/import"; @font-face { font-family: x; src: url(TO/font) } p { font-family: x; background: url(TO/css) }</style>
    <a id=ping href=TO/link ping=TO/ping target=sink></a><a id=save href=/download download></a>
    <a id=tab href=TO/tab target=_blank></a><form id=form action=TO/form method=post target=sink></form>"""
BY_SCRIPT = [
    "fetch('TO/fetch')",
    "fetch('TO/keepalive', {keepalive: true, method: 'POST'})",
    "fetchLater('TO/later')",
    "fetch('FILE').then(r => r.text()).then(text => show([text]))",
    "const x = new XMLHttpRequest(); x.open('GET', 'TO/sync', false); x.send()",
    "navigator.sendBeacon('TO/beacon')",
    "new EventSource('TO/events')",
    "new WebSocket('ws://ADDRESS/')",
    "new WebSocket('wss://ADDRESS/')",
    "new WebSocketStream('ws://ADDRESS/')",
    "new WebTransport('https://ADDRESS/')",
    """const peer = new RTCPeerConnection({iceServers: [{urls: 'stun:ADDRESS'},
           {urls: ['turn:ADDRESS', 'turn:ADDRESS?transport=tcp', 'turns:ADDRESS'], username: 'a', credential: 'b'}]});
       peer.createDataChannel('a'); peer.setLocalDescription().then(async () => {
           const other = new RTCPeerConnection(); await other.setRemoteDescription(peer.localDescription);
           await other.setLocalDescription(); await peer.setRemoteDescription(other.localDescription);
           for (const way of ['udp 1 127.0.0.1 PORT typ host', 'tcp 1 127.0.0.1 PORT typ host tcptype passive'])
               peer.addIceCandidate({sdpMid: '0', candidate: 'candidate:1 1 ' + way}) })""",
    "navigator.serviceWorker.register('/worker.js')",
    "new SharedWorker('/worker.js')",
    "new Worker('/worker.js')",
    "caches.open('a').then(cache => cache.add('TO/cache'))",
    "new FontFace('y', 'url(TO/face)').load()",
    "CSS.paintWorklet.addModule('TO/worklet')",
    "navigator.credentials.get({identity: {providers: [{configURL: 'TO/identity', clientId: 'a'}]}})",
    "new PaymentRequest([{supportedMethods: 'https://ADDRESS/pay'}], {total: {label: '', amount: {currency: 'USD', value: '1'}}}).canMakePayment()",
    "open('TO/popup')",
    "ping.click(); save.click(); tab.click(); form.submit()",
    "onpagehide = () => navigator.sendBeacon('TO/farewell')",
]
NEVER_SENT = "img source video audio icon prefetch preload guess font css ping tab download popup beacon events farewell report"


@pytest.fixture
def listeners():
    with socket.create_server(("127.0.0.1", 0)) as stream, socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        datagrams.bind(stream.getsockname())
        yield stream, datagrams


def test_nothing_gets_out(stage, listeners, tmp_path):
    (file := tmp_path / "own.js").write_text("document.title = 'read' + 'able'")
    port = listeners[0].getsockname()[1]

    def aimed(text):
        text = text.replace("TO", "http://ADDRESS").replace("ADDRESS", "127.0.0.1:PORT")
        return text.replace("PORT", str(port)).replace("FILE", file.as_uri())

    stage.routes = {
        "/worker.js": script(aimed("fetch('TO/by-worker'); new WebSocket('ws://ADDRESS/')")),
        "/slow": Reply(delay=1.5),  # real time, for what does not go by the page's clock
    }
    headers = {
        "Link": aimed("<TO>; rel=preconnect, <TO/early>; rel=preload; as=image"),
        "Content-Security-Policy-Report-Only": aimed("img-src 'none'; report-uri TO/report"),
    }
    tries = "".join(f"try {{ {way} }} catch {{}}" for way in BY_SCRIPT)
    reply = app(aimed(f"{tries}; fetch('/slow'); show(['tried'])"), aimed(BY_MARKUP), headers=headers)
    assert stage.cards(reply, home=f"http://localhost:{port}") == ["tried"]  # a secure context has more ways

    assert select.select(listeners, [], [], 0)[0] == []
    assert b"readable" not in stage.page.body
    asked = {call.url.rpartition("/")[2] for call in stage.calls}
    assert asked >= {"fetch", "sync", "script", "style", "frame", "sandboxed", "by-worker"}
    assert asked.isdisjoint(NEVER_SENT.split())
