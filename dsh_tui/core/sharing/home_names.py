"""The user's name in the path of a home folder, on Linux, macOS and Windows."""

import re
from collections.abc import Iterator
from json.encoder import encode_basestring_ascii
from urllib.parse import quote, unquote

from ..stores.jsonl.naming import project_folder_name
from .secret import Secret

_FOLDERS = ("home", "home1", "home2", "users", "documents and settings")
HOME_TRIGGERS = (
    *(folder + slash for folder in _FOLDERS for slash in ("/", "\\")),
    *("%2fhome%2f", "%2fusers%2f", "%5cusers%5c", "用户\\", "--home-", "-users-", "~"),
)

_IN_A_PATH = re.compile(
    r"""(?x) (?P<before>(?:home[12]?|[Uu]sers|USERS|Documents[ ]and[ ]Settings|用户)
                        (?P<slash>/|\\{1,8}+))
    # Only a Windows name has spaces, and only the next slash shows where it ends.
    (?!(?<=\\)u[0-9a-f]{4})  # an escaped name is found once it is decoded
    (?P<name> (?<=\\)[\w.'-]{1,32}+(?:[ ][\w.'-]{1,32}+){1,2}(?=(?P=slash))
            | (?<=:/Users/)[\w.'-]{1,32}+(?:[ ][\w.'-]{1,32}+){1,2}(?=/)
            | \w[\w.@-]{0,63}+(?=[/\\]) | (?a:\w(?:[\w.-]{0,62}\w)?) | \w{1,32}+ )"""
)
_ABOVE_HOMES = re.compile(
    r"""(?x) (?: (?<![\w./~)}\]-])
                 (?: (?:/mnt|/cygdrive|/host_mnt)?/[a-z] | /mnt/\w++ | (?:/private)?/var | /@fs
                   | /(?:usr|export|data|nfs|gpfs|lustre|public|share|mnt|host|host_mnt)\d?
                   | [ab] | -[A-Za-z] | \.\.\. | )
               | \\[nrt] | file:/{0,2} | :/{2,3} | %3[Aa] | /Volumes/Data | [^\x00-\x7f]
               | wsl(?:(?:\$|\.localhost)[\\/]++|\+|%2B)[\w.-]++ ) (?:/|\\++) $"""
)
"""What stands before the folder of homes, as opposed to `src/home/` or `example.com/home/`."""
_WITHOUT_SLASHES = re.compile(
    r"""(?x) (?P<before> (?:(?<![A-Za-z0-9])|(?<=%3A)|(?<=%2F))%(?:2F|5C)(?:home|Users)%(?:2F|5C)
                       | (?:--home|(?<=-[A-Z-])-Users)-(?=[\w.]++-[\w.~-]{0,200}?--)
                       | (?<=cd[ ])~ | (?<![\w/~.)\]])~(?=[a-z][\w.-]{2,31}+/(?!\d)) )
    (?P<name> (?<=[FC])(?:[\w.-]|%(?!2F|5C)[0-9A-F]{2}){1,64}+ | (?<=-)[\w.]++
            | [a-z][\w.-]{1,31}+ )""",
    re.ASCII,
)
"""In a link's parameter, in the name of the harness's project folder, and as `~alice`."""
_NOBODY = frozenset(
    "user username you yourname name all public default shared linuxbrew".split()  # noqa: SIM905
)


def home_names(text: str, at: int) -> Iterator[Secret]:
    """`at` is the place of one of `HOME_TRIGGERS`."""
    if found := _IN_A_PATH.match(text, at):
        parent = text[max(0, at - 48) : at]
        is_route = text[at] == "u" and not parent.rstrip("\\/").endswith(":")
        if is_route or not _ABOVE_HOMES.search(parent):
            return
    found = found or _WITHOUT_SLASHES.match(text, at)
    if found and found["name"].lower() not in _NOBODY:
        yield Secret("user", unquote(found["name"]), found["before"])


def home_spellings(name: str, before: str) -> Iterator[tuple[str, str]]:
    """Each way to write this home: what leads up to the name, and the name."""
    escaped = encode_basestring_ascii(name)[1:-1]
    forms = (name, name.lower(), quote(name), escaped, escaped.replace("\\", "\\\\"))
    names = dict.fromkeys((*forms, project_folder_name(name)[2:-2]))
    leads = [before, "~", "users\\", "users\\\\"]
    for folder in ("home", "Users"):
        leads += [folder + slash for slash in ("/", "\\", "\\\\", "\\\\\\\\", "\\/", "%2F", "%5C")]
        leads.append(f"-{folder}-")
    return ((lead, text) for lead in leads for text in names)
