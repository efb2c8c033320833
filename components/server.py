"""What all browser sessions share, and who may see what."""

from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from threading import Lock

import streamlit as st
from cachetools import cached

from pathmc_core.project.jobs import Jobs
from pathmc_core.project.store import Listing, Store, default_home
from pathmc_core.project.warmup import QUICK_FIT, warm_up
from pathmc_core.project.workspace import Workspace

LOOPBACK = {"localhost", "127.0.0.1", "::1"}
PROXY_HEADERS = {"forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"}


@cached({}, lock=Lock())
def workspace() -> Workspace:
    return Workspace(Store(default_home()))


@cached({}, lock=Lock())
def jobs() -> Jobs:
    return Jobs(workspace())


@asynccontextmanager
async def lifespan(_: st.App) -> AsyncIterator[None]:
    require_readable_secrets()
    # Before any session exists: threads that import the same package at once can find it half made.
    warm_up(QUICK_FIT)
    try:
        yield
    finally:
        jobs().close()


def require_readable_secrets() -> None:
    """Streamlit takes secrets that it cannot read for none at all, which would turn the login off."""
    present = [path for path in st.get_option("secrets.files") if Path(path).exists()]
    if present and not st.secrets.load_if_toml_exists():
        raise RuntimeError(
            f"{' or '.join(present)} cannot be read, so the app will not run without its login. Save it as UTF-8 "
            "without a byte-order mark, and put any value that has a backslash in single quotes."
        )


def needs_login() -> bool:
    # Streamlit gives `is_logged_in` only where its secrets have an [auth] section.
    return st.user.get("is_logged_in") is False


def person() -> str | None:
    """Who is logged in. The provider's subject is used because, unlike an e-mail address, it is never reassigned."""
    return f"{st.user['iss']} {st.user['sub']}" if st.user.get("is_logged_in") else None


def is_private(address: str | None, allowed_hosts: Sequence[str], headers: Iterable[str]) -> bool:
    """Whether only this computer can reach the server, directly or through a proxy."""
    proxied = any(header.lower() in PROXY_HEADERS for header in headers)
    return bool(allowed_hosts) and {address, *allowed_hosts} <= LOOPBACK and not proxied


def recent_projects() -> list[Listing] | None:
    """This person's projects, newest first; None on a shared server with no login, where none is listed."""
    private = is_private(st.get_option("server.address"), st.get_option("server.allowedHosts"), st.context.headers)
    return workspace().store.recent(person()) if person() or private else None
