"""A stand-in for a model's API, for check.sh: it repeats the last message. Prints its URL."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer


class Echo(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant", "content": "You said: " + request["messages"][-1]["content"]}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), Echo)
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()
