"""A real nginx on loopback."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .commands import installed
from .servers import free_port, serving

SETTINGS = """
daemon off; master_process off; user root; pid nginx.pid; events {{ worker_connections 4096; }}
http {{
  access_log off; keepalive_requests 100000000;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  {outside}
  server {{ listen 127.0.0.1:{port}; {inside} }}
}}
"""


@contextmanager
def nginx(inside: str, outside: str = "", port: int = 0) -> Iterator[str]:
    """Gives the URL of a server with these directives inside its block and outside it."""
    port = port or free_port()
    with tempfile.TemporaryDirectory() as root:
        Path(root, "nginx.conf").write_text(SETTINGS.format(port=port, inside=inside, outside=outside))
        command = [str(installed("nginx") / "bin/nginx"), "-p", root, "-c", "nginx.conf", "-e", "stderr"]
        with serving(command, port):
            yield f"http://127.0.0.1:{port}"
