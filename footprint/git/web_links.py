"""Links to commits on the web, worked out from a remote's URL.

The release review calls `find_web_links`, so that its SHAs link to GitHub, GitLab, Bitbucket, Azure DevOps, Gitiles
or SourceHut. The service is recognised from the URL alone; nothing is sent over the network.
"""

import re
from dataclasses import dataclass

from footprint.git.repository import Repository

# The user name and the query are dropped, and the rest is matched strictly, so a token cannot end up in a link.
_HOST = r"(?P<host>[a-z\d-]+(?:\.[a-z\d-]+)+)"
_PATH = r"(?P<path>[\w.~%+-]+(?:/[\w.~%+-]+)*)/*"
# https://user@example.com:8443/team/fw.git
_URL = rf"(?P<scheme>https?|ssh|git|git\+ssh)://(?:[^/]*@)?{_HOST}(?P<port>:\d+)?/{_PATH}(?:[?#][^@]*)?"
# git@example.com:team/fw.git
_SCP_STYLE = rf"(?:[^/:]*@)?{_HOST}:/?{_PATH}"
_FLAGS = re.ASCII | re.IGNORECASE

# These services have hosts that serve only ssh. Their web site is the host without this prefix.
_SSH_HOST_PREFIX = re.compile(r"^(?:alt)?ssh\.(?=github\.com|gitlab\.com|bitbucket\.org|dev\.azure\.com)")
_BITBUCKET_SERVER_SSH_PORT = ":7999"


@dataclass(frozen=True)
class WebLinks:
    """The patterns of a repository's web addresses."""

    name: str  # of the repository
    commit_url: str  # with {new} in it
    range_url: str | None  # with {old} and {new} in it; None if the service has no such page

    def link(self, new: str, old: str | None = None) -> str | None:
        """Return the address of the commit `new` or, with `old`, of the page that compares the two, if there is one."""
        pattern = self.range_url if old else self.commit_url
        if pattern is None:
            return None
        return pattern.format(old=old, new=new)


def find_web_links(repository: Repository) -> WebLinks | None:
    """Return the links for the first remote that has a web site, trying origin first."""
    for remote in repository.remotes():
        url = repository.remote_url(remote)
        if url and (links := web_links_for_url(url)):
            return links
    return None


def web_links_for_url(url: str) -> WebLinks | None:
    """Return the links for a remote's URL, or None for a local folder or a host that is only an ssh alias."""
    match = re.fullmatch(_URL, url, _FLAGS) or re.fullmatch(_SCP_STYLE, url, _FLAGS)
    if match is None:
        return None
    parts = match.groupdict("")
    scheme = parts.get("scheme", "").lower()
    host = _SSH_HOST_PREFIX.sub("", parts["host"].lower())
    port = parts.get("port", "")
    path = parts["path"].removesuffix(".git")
    # The port of an ssh remote says nothing about the web site's.
    site = f"{scheme}://{host}{port}" if scheme.startswith("http") else f"https://{host}"

    commit_page, range_page = _page_patterns(host, port, path)
    home = f"{site}/{_web_path(host, port, path)}"
    return WebLinks(
        name=path.split("/")[-1],
        commit_url=f"{home}/{commit_page}",
        range_url=f"{home}/{range_page}" if range_page else None,
    )


def _web_path(host: str, port: str, path: str) -> str:
    """Return the repository's path on the web site. For most services, it is the path that it is cloned from."""
    *folders, name = path.split("/")
    if host == "dev.azure.com":
        if folders[:1] == ["v3"]:  # the ssh form: v3/ORGANISATION/PROJECT/NAME
            return "/".join([*folders[1:], "_git", name])
    elif _is_bitbucket_server(host, port, path):
        return "/".join([*folders[:-2], "projects", folders[-1].upper(), "repos", name])
    return path


def _page_patterns(host: str, port: str, path: str) -> tuple[str, str | None]:
    """Return the service's pages for one commit and for a range of commits, relative to the repository's page."""
    if host == "dev.azure.com":
        return "commit/{new}", "branchCompare?baseVersion=GC{old}&targetVersion=GC{new}"
    if host == "bitbucket.org":
        return "commits/{new}", "branches/compare/{new}%0D{old}"
    if _is_bitbucket_server(host, port, path):
        return "commits/{new}", "commits?since={old}&until={new}"
    if host.endswith(".googlesource.com"):
        return "+/{new}", "+log/{old}..{new}"
    if host == "git.sr.ht":
        return "commit/{new}", None
    if "gitlab" in host:
        return "-/commit/{new}", "-/compare/{old}...{new}"
    return "commit/{new}", "compare/{old}...{new}"  # GitHub's layout, which Gitea uses too


def _is_bitbucket_server(host: str, port: str, path: str) -> bool:
    """Recognise a self-hosted Bitbucket by a path that ends in scm/PROJECT/NAME, by its ssh port or by its name."""
    folders = path.split("/")[:-1]
    if not folders or host == "bitbucket.org":
        return False
    return folders[-2:-1] == ["scm"] or port == _BITBUCKET_SERVER_SSH_PORT or "bitbucket" in host
