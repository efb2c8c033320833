"""Streamlit's real login flow, against a stand-in OpenID Connect provider on loopback."""

import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from joserfc import jwt
from joserfc.jwk import RSAKey
from playwright.sync_api import expect

from tests.app.harness import Server
from tests.project.seeding import eventually

SECRETS = """
[auth]
redirect_uri = "{app}/oauth2callback"
cookie_secret = "only for this test, and long enough to sign with"
client_id = "workbench"
client_secret = "only for this test"
server_metadata_url = "{provider}/metadata"
"""


class Provider(BaseHTTPRequestHandler):
    """Logs in whoever the server's `person` names, without asking."""

    def do_GET(self):
        url, address = urlsplit(self.path), self.server.url
        if url.path == "/authorize":
            asked = dict(parse_qsl(url.query))
            self.server.nonce = asked["nonce"]
            self.send_response(302)
            self.send_header("Location", f"{asked['redirect_uri']}?{urlencode({'code': 'c', 'state': asked['state']})}")
            self.end_headers()
        elif url.path == "/keys":
            self.reply(keys=[self.server.key.as_dict(private=False)])
        else:
            endpoints = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
            self.reply(issuer=address, **{name: f"{address}/{path}" for name, path in endpoints.items()})

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        server, now = self.server, int(time.time())
        claims = {"iss": server.url, "sub": server.person, "aud": "workbench", "iat": now, "exp": now + 600}
        token = jwt.encode({"alg": "RS256", "kid": "k"}, claims | {"nonce": server.nonce}, server.key)
        self.reply(access_token="a", token_type="Bearer", id_token=token)

    def reply(self, **fields):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(fields).encode())


@pytest.fixture
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.url, server.key = f"http://127.0.0.1:{server.server_port}", RSAKey.generate_key(2048, {"kid": "k"})
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_each_person_reaches_only_their_own_projects(new_tab, probe_script, provider, tmp_path):
    server = Server(tmp_path, probe_script)
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "secrets.toml").write_text(SECRETS.format(app=server.url, provider=provider.url))
    server.seed(name="Plans of one", owner=f"{provider.url} one")
    theirs = server.seed(name="Plans of two", owner=f"{provider.url} two")
    with server:
        app, provider.person = new_tab(server).open("projects", theirs), "one"
        assert "Plans of" not in app.page.content()
        app.page.get_by_role("button", name="Log in").click()
        expect(app.page.get_by_role("button", name="Log out")).to_be_visible()
        app.open("projects", theirs).sees("There is no project at this link")
        app.sees("Plans of one")
        assert "Plans of two" not in app.page.content()

        (tmp_path / ".streamlit" / "secrets.toml").write_text('[auth]\nclient_secret = "a\\q"')
        eventually(lambda: "Could not reload secrets" in server.log.read_text())
        (stranger := new_tab(server)).page.goto(f"{server.url}/data")
        stranger.sees("the log has the details")
        expect(stranger.sidebar).to_have_count(0)
