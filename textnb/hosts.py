"""Whether a host is this machine, for the rules on TLS and on a server's token."""


def is_loopback(host: str) -> bool:
    """By its spelling alone, since whoever owns a name can point it at this machine."""
    from ipaddress import ip_address

    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
