"""Who may change things: only someone at the machine that runs the dashboard."""

import ipaddress
from urllib.parse import urlsplit

import streamlit as st

PROXY_HEADERS = ("Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-Ip")


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def view_only() -> bool:
    """True when the dashboard is shared: no page may then upload, train, save or browse the disk.

    It is shared if it listens beyond loopback, has a public address, or is reached through a proxy. A proxy may
    pass the dashboard's own name on as the host, so its other traces count too.
    """
    headers = st.context.headers
    names = (
        st.get_option("server.address"),
        urlsplit("//" + headers.get("Host", "localhost")).hostname,
        urlsplit(headers.get("Origin", "//localhost")).hostname,
    )
    proxied = st.get_option("server.corsAllowedOrigins") or any(name in headers for name in PROXY_HEADERS)
    return bool(proxied) or not all(map(is_loopback, names))
