"""Made-up sessions that edit files."""

import copy

from tests.builders import START, Session

CART = "/home/dev/shop/src/cart.py"
HOUR = 3_600_000


def write(session, path, content):
    meta = {"path": path, "operation": "create", "diffs": []}
    return session.tool("write", {"file_path": path, "content": content}, "Created", meta=meta)


def edit(session, path, old, new):
    meta = {"path": path, "diffs": [{"path": path, "oldText": old, "newText": new}]}
    arguments = {"file_path": path, "old_string": old, "new_string": new}
    return session.tool("edit", arguments, "Updated", meta=meta)


def patch(session, *lines):
    text = "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
    return session.tool("apply_patch", {"input": text}, "Success.")


def fork_of(source, id):
    fork = copy.deepcopy(source)
    fork.id, fork.saved, fork.time = id, 0, source.time + HOUR
    fork.header |= {"id": id, "isSeeded": True, "parentSession": source.id, "createdAt": fork.time}
    return fork.add("session/end-seed", {"inherited": True})


def shop():
    """A session, its subagent and its fork, which all edit CART."""
    main = write(Session("main").begin("Add a cart"), CART, "RATE = 19\nitems = []\n")
    main.tool("bash", {"command": "pytest"}, "1 failed\n[exit code: 1]")
    todos = [{"content": "Write the cart", "status": "completed"}]
    main.tool("todo_write", {"todos": todos}, "ok").reply("The cart is there.").end()
    fork = fork_of(main, "fork").begin("Try 7 percent")
    edit(fork, CART, "RATE = 21", "RATE = 7").reply("Now 7.").end().title("Low rate")
    edit(main.begin("Raise the rate"), CART, "RATE = 19", "RATE = 21").reply("Now 21.").end()
    agent = Session("agent", time=START + HOUR // 2, origin="subagent", parentSession="main")
    edit(agent.begin("Use a set"), CART, "items = []", "items = set()").reply("Done.").end()
    return main, agent, fork
