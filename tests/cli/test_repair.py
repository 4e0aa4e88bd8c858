import zipfile
from hashlib import sha256

from tests.builders import Session, fingerprint
from tests.cli.running import dsh_tui, records
from tests.core.recovery.cases import collided, crashed
from tests.core.repair.stores import contents


def test_plan_apply_and_undo(tmp_path):
    collided(root := tmp_path / "sessions")
    store, before, untouched = ("--store", root), contents(tmp_path), fingerprint(tmp_path)
    output = dsh_tui("repair", *store).stdout
    parts = [
        "session-collided",
        "Two harnesses",
        "Keep the turns of both",
        "What is lost",
        "--apply",
    ]
    assert sorted(parts, key=output.index) == parts
    assert fingerprint(tmp_path) == untouched
    (record,) = records("repair", "--apply", *store)
    assert (record["id"], record["status"], record["lost"]) == ("session-collided", "repaired", [])
    assert records("inspect", *store) == records("repair", *store) == []
    assert [one["refused"] for one in records("list", *store)] == [False]
    assert dsh_tui("repair", "collided", "--undo", *store).returncode == 0
    assert contents(tmp_path) == before
    assert dsh_tui("repair", "collided", "--undo", *store).returncode == 2


def test_a_database_is_carried_out_but_never_changed(tmp_path):
    database = crashed(0).save_sqlite(tmp_path / "sessions.db")
    before, store = database.read_bytes(), ("--store", database)
    done = dsh_tui("repair", "crashed", "--apply", *store)
    assert (done.returncode, "--output DIR" in done.stdout) == (1, True)
    (record,) = records("repair", "--output", out := tmp_path / "new/sessions", *store)
    assert (record["status"], database.read_bytes()) == ("written", before)
    assert [one["state"] for one in records("list", "--store", out)] == ["interrupted"]
    written = fingerprint(out)
    assert dsh_tui("repair", "--output", out, *store).returncode == 2
    assert fingerprint(out) == written


def test_a_zip_is_restored_with_its_attachments(tmp_path):
    files = {"image": b"a picture", "file": b"an upload", "gone": b"not exported"}
    digest = {kind: sha256(data).hexdigest() for kind, data in files.items()}
    session, about = Session().begin("look"), {"name": "notes.txt", "mediaType": "image/png"}
    blocks = [
        {
            "type": kind.replace("gone", "file"),
            "attachment": about | {"attachmentId": f"sha256:{id}"},
        }
        for kind, id in digest.items()
    ]
    session.add(
        "user/message", session.message("user", blocks, {"kind": "user"}), surfaceOp="append"
    )
    upload = f"files/{digest['file'][:2]}/{digest['file']}/notes.txt"
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        archive.writestr("session.v4.jsonl", session.end().text())
        archive.writestr(f"media/sha256:{digest['image']}.png", files["image"])
        archive.writestr(upload, files["file"])
    (record,) = records(
        "repair", "--store", tmp_path / "x.zip", "--output", tmp_path / "home/sessions"
    )
    kept = tmp_path / "home/attachments/v1"
    assert (kept / "objects" / digest["image"][:2] / digest["image"]).read_bytes() == files["image"]
    assert (kept / upload).read_bytes() == files["file"]
    assert record["lost"] == ["1 attachment that is not stored with the session."]


def test_no_escape_reaches_the_terminal(tmp_path):
    nasty = "\x1b]0;x\x07\x9b\u202e"
    Session().turn("hi").add(nasty, {}).save(tmp_path)
    for options in ([], ["--json"]):
        output = dsh_tui("repair", *options, "--store", tmp_path).stdout
        assert "session-a" in output
        assert not set(output) & set("\x1b\x07\x9b\u202e")
