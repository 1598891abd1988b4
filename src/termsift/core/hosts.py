"""Tell this machine from others, for the servers and for the client of a language model."""

import ipaddress


def is_loopback(host: str) -> bool:
    """Whether a host is this machine by its very spelling. No name is looked up.

    >>> list(map(is_loopback, ["localhost", "127.0.0.2", "::1"]))
    [True, True, True]
    >>> list(map(is_loopback, ["localhost.test", "127.0.0.1.test", "0.0.0.0", ""]))
    [False, False, False, False]
    """
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
