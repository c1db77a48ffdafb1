"""A tool's endpoint that returns each request whose signature the Standard Webhooks library accepts."""

import os
from http.server import BaseHTTPRequestHandler, HTTPServer

from standardwebhooks import Webhook


class Ticket(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        Webhook(os.environ["TICKET_SECRET"]).verify(body, dict(self.headers))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)


server = HTTPServer(("127.0.0.1", 0), Ticket)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
