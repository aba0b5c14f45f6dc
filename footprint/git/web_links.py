"""Links to a commit on the web, from a remote's URL."""

import re
from dataclasses import dataclass

from footprint.git.repository import Repository

# Only the host and the path are kept, and both are matched strictly, so a token cannot end up in a link.
_HOST = r"(?P<host>[a-z\d-]+(?:\.[a-z\d-]+)+)"
_PATH = r"(?P<path>[\w.~%+-]+(?:/[\w.~%+-]+)*)/*"
_FORMS = (
    rf"(?P<scheme>https?|ssh|git|git\+ssh)://(?:[^/]*@)?{_HOST}(?P<port>:\d+)?/{_PATH}(?:[?#][^@]*)?",
    rf"(?:[^/:]*@)?{_HOST}:/?{_PATH}",
)
_SSH_HOST = re.compile(r"^(?:alt)?ssh\.(?=github\.com|gitlab\.com|bitbucket\.org|dev\.azure\.com)")
_BITBUCKET_SERVER_PORT = ":7999"


@dataclass(frozen=True)
class WebLinks:
    name: str  # of the repository
    commit_url: str  # with {new} in it
    range_url: str | None  # with {old} and {new} in it

    def link(self, new: str, old: str | None = None) -> str | None:
        template = self.range_url if old else self.commit_url
        return template and template.format(old=old, new=new)


def web_links_of(repository: Repository) -> WebLinks | None:
    remotes = repository.remotes()
    urls = (repository.remote_url(name) for name in remotes)
    return next(filter(None, (web_links_at(url) for url in urls if url)), None)


def web_links_at(url: str) -> WebLinks | None:
    """None for a folder, or for a host that is only an alias."""
    matches = (re.fullmatch(form, url, re.ASCII | re.IGNORECASE) for form in _FORMS)
    if (found := next(filter(None, matches), None)) is None:
        return None
    parts = found.groupdict("")
    scheme, port, path = (
        parts.get("scheme", "").lower(),
        parts.get("port", ""),
        parts["path"].removesuffix(".git"),
    )
    host = _SSH_HOST.sub("", parts["host"].lower())
    site = f"{scheme}://{host}{port}" if scheme.startswith("http") else f"https://{host}"
    *folders, name = path.split("/")
    if host == "dev.azure.com":
        path = "/".join([*folders[1:], "_git", name]) if folders[:1] == ["v3"] else path
        commit, between = "commit/{new}", "branchCompare?baseVersion=GC{old}&targetVersion=GC{new}"
    elif host == "bitbucket.org":
        commit, between = "commits/{new}", "branches/compare/{new}%0D{old}"
    elif folders and (folders[-2:-1] == ["scm"] or port == _BITBUCKET_SERVER_PORT or "bitbucket" in host):
        path = "/".join([*folders[:-2], "projects", folders[-1].upper(), "repos", name])
        commit, between = "commits/{new}", "commits?since={old}&until={new}"
    elif host.endswith(".googlesource.com"):
        commit, between = "+/{new}", "+log/{old}..{new}"
    elif host == "git.sr.ht":
        commit, between = "commit/{new}", None
    elif "gitlab" in host:
        commit, between = "-/commit/{new}", "-/compare/{old}...{new}"
    else:
        commit, between = "commit/{new}", "compare/{old}...{new}"
    return WebLinks(name, f"{site}/{path}/{commit}", between and f"{site}/{path}/{between}")
