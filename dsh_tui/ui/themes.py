"""The app's own dark and light themes."""

from textual.theme import Theme

DARK = Theme(
    name="dsh-dark",
    dark=True,
    primary="#7aa2f7",
    secondary="#7dcfff",
    accent="#e0af68",
    success="#9ece6a",
    warning="#e0af68",
    error="#f7768e",
    foreground="#d5d9e5",
    background="#15171e",
    surface="#1b1e27",
    panel="#252936",
    variables={"border-blurred": "#3b4153"},
)
LIGHT = Theme(
    name="dsh-light",
    dark=False,
    primary="#2f5bd0",
    secondary="#0b7285",
    accent="#9a5b00",
    success="#2b7a2b",
    warning="#9a5b00",
    error="#c0283c",
    foreground="#23262e",
    background="#fbfbfa",
    surface="#f2f2f0",
    panel="#e4e5e8",
    variables={"border-blurred": "#c3c6cf"},
)
