"""Web links to commits, from the URLs of remotes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from footprint.git.web_links import web_links_for_url


@pytest.mark.parametrize(
    ("remote", "link"),
    [
        ("git@github.com:team/fw.git", "https://github.com/team/fw/commit/abc"),
        ("https://github.com/team/fw.js/", "https://github.com/team/fw.js/commit/abc"),
        ("ssh://git@ssh.github.com:443/team/fw.git", "https://github.com/team/fw/commit/abc"),
        ("https://ci:secret@gitlab.com/a/b/fw.git", "https://gitlab.com/a/b/fw/-/commit/abc"),
        ("ssh://git@gitlab.example.com:2222/a/fw.git", "https://gitlab.example.com/a/fw/-/commit/abc"),
        ("http://git.example.com:3000/a/fw?token=secret", "http://git.example.com:3000/a/fw/commit/abc"),
        ("git@bitbucket.org:team/fw.git", "https://bitbucket.org/team/fw/commits/abc"),
        ("https://me@example.com/scm/hw/fw.git", "https://example.com/projects/HW/repos/fw/commits/abc"),
        ("ssh://git@example.com:7999/hw/fw.git", "https://example.com/projects/HW/repos/fw/commits/abc"),
        ("git@ssh.dev.azure.com:v3/org/hw/fw", "https://dev.azure.com/org/hw/_git/fw/commit/abc"),
        ("https://org@dev.azure.com/org/hw/_git/fw", "https://dev.azure.com/org/hw/_git/fw/commit/abc"),
        ("https://example.googlesource.com/fw", "https://example.googlesource.com/fw/+/abc"),
        ("/srv/git/fw.git", None),
        ("../fw.git", None),
        ("file:///srv/git/fw.git", None),
        ("work:team/fw.git", None),
        ("javascript://example.com/fw", None),
        ('https://example.com/fw"onclick="x', None),
    ],
)
def test_a_remote_gives_a_link_to_a_commit(remote, link):
    links = web_links_for_url(remote)
    assert (links and links.link("abc")) == link


def test_a_range_links_to_a_comparison():
    assert (
        web_links_for_url("git@github.com:team/fw.git").link("b", "a")
        == "https://github.com/team/fw/compare/a...b"
    )


@given(st.text("ab.:/@#?1", max_size=8), st.text("ab.:/@#?1", max_size=8), st.sampled_from(["https", "ssh"]))
def test_no_spelling_of_a_credential_reaches_a_link(before, after, scheme):
    links = web_links_for_url(f"{scheme}://{before}secret{after}@example.com/team/fw.git")
    assert links is None or links.link("abc") == "https://example.com/team/fw/commit/abc"
