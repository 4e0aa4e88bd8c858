"""Messages for people. Each is one whole sentence with named values, so it can be translated."""


def tr(message: str, /, **values: object) -> str:
    """`tr("{path} does not exist.", path=path)`. The message must be a literal."""
    return message.format(**values)


def tr_count(one: str, many: str, count: int, /, **values: object) -> str:
    """`tr_count("{count:,} hit", "{count:,} hits", n)`: the form that fits the count."""
    return (one if count == 1 else many).format(count=count, **values)
