"""The address guard: a stranger's URL must not reach into the user's own network."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

NAT64 = ip_network("64:ff9b::/96")


def is_public(address: str) -> bool:
    parsed = ip_address(address.partition("%")[0])
    if isinstance(parsed, IPv6Address):
        # These forms carry an IPv4 address, which is where the packets go.
        carried = IPv4Address(int(parsed) & 0xFFFFFFFF) if parsed in NAT64 else parsed.ipv4_mapped or parsed.sixtofour
        if carried is None and parsed.is_site_local:
            return False
        parsed = carried or parsed
    return parsed.is_global and not parsed.is_multicast and not parsed.is_reserved
