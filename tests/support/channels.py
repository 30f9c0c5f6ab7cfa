"""A webhook and a mail server on loopback, which keep what they are sent."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.support.servers import free_port

TOKEN = "s3cr3t-t0ken-of-the-hook"


class Webhook(ThreadingHTTPServer):
    """Answers with `status`, but not while `answering` is clear."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.status, self.refusing, self.requests, self.messages = 200, None, 0, []
        self.answering = threading.Event()
        self.answering.set()
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"json://{self.address}/{TOKEN}?rto=100"

    @property
    def titles(self):
        return [message["title"] for message in self.messages]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        hook, text = self.server, self.rfile.read(int(self.headers["Content-Length"])).decode()
        hook.requests += 1
        if not hook.answering.is_set():
            hook.answering.wait()
            return
        status = 400 if hook.refusing and hook.refusing in text else hook.status
        hook.messages += [json.loads(text)] * (status == 200)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


@contextmanager
def webhook():
    with Webhook() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.answering.set()
            server.shutdown()


class Mailbox:
    def __init__(self):
        self.port, self.mails = free_port(), []
        self.url = f"mailto://127.0.0.1:{self.port}?from=rocmon@example.org&to=oncall@example.org&mode=insecure"

    async def handle_DATA(self, _server, _session, envelope):
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@contextmanager
def mailbox():
    box = Mailbox()
    controller = Controller(box, hostname="127.0.0.1", port=box.port, server_hostname="localhost")
    controller.start()
    try:
        yield box
    finally:
        controller.stop()
