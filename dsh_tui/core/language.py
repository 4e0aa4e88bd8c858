"""Messages for people. Each is one whole sentence with named values, so it can be translated."""

import os
import sys

# The command that was typed. There are two, since another program also installs a `dsh-tui`.
PROGRAM = "dsh-logs" if os.path.basename(sys.argv[0]).lower().startswith("dsh-logs") else "dsh-tui"


def tr(message: str, /, **values: object) -> str:
    """`tr("{path} does not exist.", path=path)`. The message must be a literal.

    `{program}` needs no value: it is the command's name, as in "`{program} list` shows the ids".
    """
    return message.format_map({"program": PROGRAM, **values})


def tr_count(one: str, many: str, count: int, /, **values: object) -> str:
    """`tr_count("{count:,} hit", "{count:,} hits", n)`: the form that fits the count."""
    return (one if count == 1 else many).format_map({"program": PROGRAM, "count": count, **values})
