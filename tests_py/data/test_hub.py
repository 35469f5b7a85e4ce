"""Downloads, from a server on loopback."""

import hashlib
import http.server
import io
import threading

import pytest

import gotensor
from gotensor import hub
from gotensor.utils import model_zoo


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    file = io.BytesIO()
    gotensor.save({"weight": gotensor.arange(3)}, file)
    body = file.getvalue()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:10] if "cut" in self.path else body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.digest = 0, hashlib.sha256(body).hexdigest()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_weights_are_downloaded_once(server, tmp_path):
    name = f"net-{server.digest[:8]}.pth"
    for load in (hub.load_state_dict_from_url, model_zoo.load_url):
        assert load(f"{server.url}/{name}?v=1", check_hash=True)["weight"].tolist() == [0, 1, 2]
    assert server.requests == 1
    assert (tmp_path / "hub" / "checkpoints" / name).exists()


@pytest.mark.parametrize(("name", "cause"), [("cut.pth", "after 10 of"), ("a-0000.pth", "SHA-256")])
def test_a_bad_download_leaves_no_file(server, tmp_path, name, cause):
    with pytest.raises(RuntimeError, match=cause):
        hub.load_state_dict_from_url(f"{server.url}/{name}", tmp_path, check_hash=True)
    assert list(tmp_path.iterdir()) == []
