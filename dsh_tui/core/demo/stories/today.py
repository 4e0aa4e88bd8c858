"""Sessions that wait for their user, or for their subagents, and two that got nowhere."""

from ..calls import ScriptedCall, bash, fetch, read
from ..script import DAY, MINUTE, Script
from . import platform, storefront, trailmap

_BROWSERS = ("Firefox", "Safari", "Chrome")


def sessions(now: int) -> list[Script]:
    never_used = Script("", storefront.CWD, now - DAY)
    return [_out_of_credit(now - 48 * MINUTE), never_used]


def open_sessions(now: int) -> list[Script]:
    """Those that a harness still holds."""
    return [_cleanup(now - 33 * MINUTE), _tiles(now - 37 * MINUTE), *_browsers(now - 44 * MINUTE)]


def _out_of_credit(start: int) -> Script:
    s = Script("Upgrade the payment SDK to v9", storefront.CWD, start, "deepseek-v4-pro")
    s.ask("Upgrade the payment SDK to v9, and follow its migration guide.")
    s.step(
        fetch("https://docs.example.com/sdk/v9/migrating", 404, "Not Found"),
        bash("pip download --no-deps paysdk==9.0.1", "Get the release", "Saved paysdk-9.0.1.whl"),
        say="I'll read the guide before I change anything.",
    )
    s.fail(402, "QUOTA", "Insufficient Balance")
    return s


def _cleanup(start: int) -> Script:
    s = Script("Free up disk on the build runners", platform.CWD, start)
    s.ask("Builds fail with 'no space left on device'. Find out what fills the runners.")
    s.step(
        bash(
            "runnerctl df --top 3",
            "See what takes the room",
            """
            «red:412 GB»  container images unused for 30 days
             38 GB  dependency caches
              6 GB  workspaces
            """,
            seconds=1.4,
        )
    )
    s.leave_running(
        bash(
            "runnerctl prune images --unused-for 30d",
            "Remove the old images",
            approval="It deletes images on all twelve runners",
        ),
        say="Old images take nine tenths of it. Any of them can be pulled again.",
    )
    return s


def _tiles(start: int) -> Script:
    s = Script("Offline maps for long hikes", trailmap.CWD, start)
    s.ask("Let people download a trail's map before they set out.")
    s.step(read("src/tiles.ts", "export const MIN_ZOOM = 8;\nexport const MAX_ZOOM = 17;"))
    options = [
        {"label": "Zoom 15", "description": "About 40 MB a trail; shows paths and contours"},
        {"label": "Zoom 17", "description": "About 600 MB a trail; shows single buildings"},
    ]
    question = {"id": "zoom", "question": "How detailed should it be?", "options": options}
    s.leave_running(ScriptedCall("ask_user_question", {"questions": [question]}))
    return s


def _browsers(start: int) -> list[Script]:
    """Two of three subagents have reported, and the last is still at work."""
    s = Script("Check the new map in three browsers", trailmap.CWD, start)
    s.ask("Run the end-to-end suite in Firefox, Safari and Chrome, side by side.")
    children = [s.child(f"End-to-end run in {browser}") for browser in _BROWSERS]
    tasks = [f"Run the end-to-end suite in {browser}, and report." for browser in _BROWSERS]
    s.step(
        *(
            ScriptedCall(
                "subagent", {"description": name, "prompt": task}, f"started subagent {child.id}"
            )
            for name, task, child in zip(_BROWSERS, tasks, children, strict=True)
        )
    )
    s.answer("All three are on their way. I'll sum up when the last one reports.")
    for browser, task, child in zip(_BROWSERS, tasks, children, strict=True):
        child.ask(task)
        run = bash(
            f"npm run e2e -- --browser {browser.lower()}",
            "Run the suite",
            "«green:142 passed»",
            seconds=s.random.uniform(200, 300),
        )
        if browser == _BROWSERS[-1]:
            child.leave_running(run)
        else:
            child.step(run)
            child.answer(report := f"All **142** scenarios pass in {browser}.")
            s.hear_from(child, report)
            s.answer(f"{browser} passes.")
    return [s, *children]
