"""Who may see the dashboard."""

import hmac
import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from werkzeug import Request, Response

from rocmon.config import Config
from rocmon.config.loading import dashboard_password


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


@dataclass(frozen=True)
class Access:
    password: str | None
    is_guarded: bool
    """By the password, or by a proxy."""
    public_host: str | None
    any_host: bool

    @classmethod
    def of(cls, config: Config, on_loopback: bool) -> Access:
        password, public_host = (dashboard_password(config), urlsplit(config.dashboard.public_url or "").hostname)
        is_guarded = bool(password or config.dashboard.auth)
        return cls(password, is_guarded, public_host, is_guarded and not on_loopback and not public_host)

    def refusal(self, request: Request) -> Response | None:
        """The answer to a request that may go no further."""
        # A foreign Host on loopback is how a web page would read the dashboard, by rebinding its own name.
        host = _host_name(request.headers.get("Host", "localhost"))
        if not (self.any_host or is_loopback(host) or host == self.public_host):
            return Response("Unknown host. Set dashboard.public_url to the address that people use.\n", 400)
        if not self.is_guarded and not is_loopback(request.remote_addr or "localhost"):
            return Response('To be seen from elsewhere, set dashboard.password or auth = "proxy".\n', 403)
        given = (request.authorization and request.authorization.password) or ""
        if self.password and not hmac.compare_digest(given.encode(), self.password.encode()):
            challenge = {"WWW-Authenticate": 'Basic realm="rocmon", charset="UTF-8"'}
            return Response("Give the dashboard's password, with any user name.\n", 401, challenge)
        return None


def _host_name(header: str) -> str:
    name, colon, port = header.rpartition(":")
    return (name if colon and port.isdecimal() else header).strip("[]").lower()
