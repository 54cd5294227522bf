"""Who may change things: only someone at the machine that runs the dashboard."""

import ipaddress
from urllib.parse import urlsplit

import streamlit as st


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def view_only() -> bool:
    """True when the dashboard is shared: no page may then upload, train, save or browse the disk.

    It is shared if it listens beyond loopback, or is reached by another name, as through a proxy.
    """
    asked_for = urlsplit("//" + st.context.headers.get("Host", "localhost")).hostname
    return not (is_loopback(st.get_option("server.address")) and is_loopback(asked_for))
