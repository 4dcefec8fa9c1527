"""Decides which hosts a contained worker may reach. It looks nothing up and connects to nothing."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address
from typing import Self

from agensh_core.errors import InputError

Address = IPv4Address | IPv6Address

_NAME = re.compile(r"(?=.{1,253}$)[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
_HOST_AND_PORT = re.compile(r"(?:\[(.+)\]|([^:]+))(?::([0-9]{1,5}))?")
_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_PRIVATE = "a private address"


@dataclass(frozen=True)
class Target:
    """A host in its one spelling, with a port. In a list, it may start with `*.` and have no port."""

    host: str
    port: int | None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `example.com`, `*.example.com:443`, `10.0.0.5`, `::1` or `[::1]:80`."""
        parts = _HOST_AND_PORT.fullmatch(text := text.strip().lower())
        host, port = (parts[1] or parts[2], parts[3]) if parts else (text, None)
        host = host.removesuffix(".")
        address = _literal(host)
        if not (address or _NAME.fullmatch(host.removeprefix("*."))) or (port and not 0 < int(port) < 65536):
            raise InputError(f'"{text[:80]}" is not a host. Write it as example.com, *.example.com or localhost:5432.')
        return cls(str(address or host), int(port) if port else None)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    @property
    def is_loopback(self) -> bool:
        address = _literal(self.host)
        return address.is_loopback if address else self.host.rpartition(".")[2] == "localhost"


@dataclass(frozen=True)
class Rules:
    open: bool
    listed: frozenset[Target]

    @classmethod
    def of(cls, network: str | Iterable[str], more: Iterable[str] = ()) -> Self:
        """The rules for a value of `network`, with more hosts that the harness itself must reach."""
        words = {network} if isinstance(network, str) else set(network)
        hosts = (words - {"open", "offline", "host"}).union(more)
        return cls(open=bool(words & {"open", "host"}), listed=frozenset(map(Target.parse, hosts)))

    def refusal_by_name(self, target: Target) -> str | None:
        """Ask this before any look-up, since a look-up already carries the name to whoever serves its domain."""
        if self._names(target.host, target.port) or self._matches(target):
            return None
        if not self.open:
            return "it is not listed in `network`" if self.listed else "this run is offline"
        return None

    def refusal(self, target: Target, addresses: Iterable[Address], own: Collection[Address]) -> str | None:
        """Why a target with these addresses is refused. `own` are the addresses of the hub's machine."""
        if (reason := self.refusal_by_name(target)) or self._names(target.host, target.port):
            return reason
        for address in addresses:
            kind = _kind(address, own)
            # Strangers can often make names under a wildcard, so it never opens this machine.
            wanted = self._names(str(address), target.port) or (kind == _PRIVATE and self._matches(target))
            if kind and not wanted:
                return f"{address} is {kind}, and is not listed in `network`"
        return None

    @property
    def loopback_ports(self) -> list[Target]:
        """The listed services on the host's loopback, one for each port."""
        services = {each.port: each for each in sorted(self.listed, key=str) if each.port and each.is_loopback}
        return [each for each in services.values() if "*" not in each.host]

    def _names(self, host: str, port: int | None) -> bool:
        return not self.listed.isdisjoint({Target(host, port), Target(host, None)})

    def _matches(self, target: Target) -> bool:
        labels = [] if _literal(target.host) else target.host.split(".")
        return any(self._names(".".join(["*", *labels[start:]]), target.port) for start in range(1, len(labels)))


def _kind(address: Address, own: Collection[Address]) -> str | None:
    """What keeps an address from being part of the public internet."""
    plain = _undisguised(address)
    if plain.is_loopback or plain.is_unspecified or address in own or plain in own:
        return "this machine"
    if plain.is_link_local:
        return "a link-local address"
    if plain.is_multicast or not plain.is_global or (plain.version == 6 and plain not in _GLOBAL_UNICAST):
        return _PRIVATE
    return None


def _undisguised(address: Address) -> Address:
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _literal(host: str) -> Address | None:
    with suppress(ValueError):
        return None if "%" in host else ip_address(host)
    return None
