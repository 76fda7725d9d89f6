"""Watch and block, inside every Python process of a command, each attempt to reach outside."""

from processes import starting_with

# Each process signs in, so that a silent log cannot mean that the hook was never there.
_HOOK = """
import ipaddress, socket, sys

def note(line):
    with open(LOG, "a") as log:
        log.write(line + "\\n")

def is_local(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host in (None, "", "localhost", socket.gethostname())

def guard(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else None
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    else:
        return
    if not is_local(host):
        note(f"outside {event} {host}")
        raise ConnectionRefusedError(f"blocked by the test: {host}")

note("watching " + " ".join(" ".join(sys.orig_argv[1:4]).split()))
sys.addaudithook(guard)
"""
_OPT_OUTS = ("CI", "TF_BUILD", "JENKINS_URL", "DO_NOT_TRACK")


class Guard:
    """`environment` is an ordinary user's: a new home, and nothing that turns telemetry off."""

    def __init__(self, folder, further_code=""):
        self.log, self.home = folder / "network.log", folder / "home"
        self.home.mkdir()
        code = f"LOG = {str(self.log)!r}\n{_HOOK}\n{further_code}"
        self.environment = {
            name: value
            for name, value in starting_with(code, folder / "site").items()
            if name not in _OPT_OUTS
            and not any(part in name.upper() for part in ("TELEMETRY", "XDG_", "RAY_", "_PROXY"))
        } | {"HOME": str(self.home)}

    def lines(self, kind):
        return [line for line in self.log.read_text().splitlines() if line.startswith(kind)]
