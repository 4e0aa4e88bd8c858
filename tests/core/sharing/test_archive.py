import shutil
import zipfile
from base64 import b64encode
from contextlib import closing
from hashlib import sha256

import pytest
from msgspec.structs import replace

from dsh_tui.core import Bundle, open_store
from dsh_tui.core.catalog.loaded import SessionLog
from dsh_tui.core.log.model import expand
from dsh_tui.render.export import export, export_to, omissions
from tests.builders import Session
from tests.core.transcript.samples import hostile, showcase

PICTURE, UPLOAD = b"\x89PNG made up", b"name,price\n"
PICTURE_ID, UPLOAD_ID = sha256(PICTURE).hexdigest(), sha256(UPLOAD).hexdigest()
PICTURE_NAME = f"media/sha256:{PICTURE_ID}.png"
UPLOAD_NAME = f"files/{UPLOAD_ID[:2]}/{UPLOAD_ID}/prices.csv"


def header_of(log):
    """A database may leave out the depth of 0, which a log must state."""
    return replace(log.header, delegation_depth=log.header.delegation_depth or 0)


def contents(path):
    with closing(open_store(path)) as store:
        logs = [SessionLog.read(store, entry) for entry in store.entries()]
    found = [
        (header_of(log), [event.to_dict() for event in expand([*log.rows, *log.findings.stranded])])
        for log in logs
    ]
    return sorted(found, key=lambda one: (one[0].id, len(one[1])))


def backup(source, target, **options):
    with closing(open_store(source)) as store:
        bundle = Bundle(store, [entry.key for entry in store.entries()], subagents=True, **options)
        export_to(target, bundle, overwrite=True)
    with zipfile.ZipFile(target) as archive:
        return {name: archive.read(name) for name in archive.namelist()}, bundle


def test_an_exact_zip_round_trips_every_recorded_store(reference, tmp_path):
    stores = [one for one in (reference / "corpus").iterdir() if one.is_dir()]
    assert len(stores) > 20
    for store in stores:
        copy = shutil.copytree(
            store, tmp_path / store.name, ignore=shutil.ignore_patterns("expected")
        )
        backup(copy, tmp_path / "backup.zip", exact=True)
        assert contents(tmp_path / "backup.zip") == contents(copy) != [], store.name


def test_odd_sessions_round_trip_and_ids_cannot_collide_or_escape(tmp_path):
    odd = Session("a:b").add("x/y", {"n": 2**70}, ignorable=True, note="\ud83d")
    for session in (hostile(), showcase(), odd, Session("A_b"), Session("media")):
        session.save(tmp_path / "store")
    Session("../up", version=0).turn("Old").save_sqlite(tmp_path / "a.db")
    for source in (tmp_path / "store", tmp_path / "a.db"):
        files, _ = backup(source, tmp_path / "backup.zip", exact=True)
        assert contents(tmp_path / "backup.zip") == contents(source)
        assert len({name.lower() for name in files if ".." not in name}) == len(contents(source))


def test_a_backup_of_a_damaged_log_loses_no_byte(tmp_path):
    log = Session().turn("One").turn("Two").save(tmp_path / "store", compressed=False)
    log.write_bytes(log.read_bytes().replace(b'"One"', b"One"))
    files, bundle = backup(log, tmp_path / "backup.zip", exact=True)
    assert files["damaged/session-a.original"] == log.read_bytes()
    assert contents(tmp_path / "backup.zip") == contents(log)
    assert "reading stops at seq 2" in omissions(bundle)[0]
    assert list(backup(log, tmp_path / "masked.zip")[0]) == ["session.v4.jsonl"]


@pytest.fixture
def home(tmp_path):
    image = {"attachmentId": f"sha256:{PICTURE_ID}", "mediaType": "image/png", "bytes": 12}
    file = {"attachmentId": f"sha256:{UPLOAD_ID}", "name": "prices.csv", "bytes": 11}
    blocks = [{"type": "image", "attachment": image}, {"type": "file", "attachment": file}]
    blocks.append({"type": "text", "text": "data:image/png;base64," + "QUJD" * 30})
    session = Session("a").begin("Look")
    session.add(
        "user/message", session.message("user", blocks, {"kind": "user"}), surfaceOp="append"
    )
    session.end().save(tmp_path / "home/sessions")
    Session("b:1", parentSession="a", origin="subagent").turn("Help").save(
        tmp_path / "home/sessions"
    )
    for name, content in (
        (f"objects/{PICTURE_ID[:2]}/{PICTURE_ID}", PICTURE),
        (UPLOAD_NAME, UPLOAD),
    ):
        (path := tmp_path / "home/attachments/v1" / name).parent.mkdir(parents=True)
        path.write_bytes(content)
    return tmp_path / "home"


def test_the_layout_is_the_harnesss_and_a_zip_of_a_zip_keeps_the_attachments(home, tmp_path):
    files, _ = backup(home, tmp_path / "a.zip", exact=True)
    logs = ["session.v4.jsonl", "subagents/b_1/session.v4.jsonl"]
    assert list(files) == [*logs, PICTURE_NAME, UPLOAD_NAME]
    assert (files[PICTURE_NAME], files[UPLOAD_NAME]) == (PICTURE, UPLOAD)
    assert backup(tmp_path / "a.zip", tmp_path / "b.zip", exact=True)[0] == files


def test_attachments_go_in_only_on_request(home, tmp_path):
    files, bundle = backup(home, tmp_path / "a.zip")
    assert not {PICTURE_NAME, UPLOAD_NAME} & set(files)
    assert b"QUJD" not in files["session.v4.jsonl"]
    assert [note[:7] for note in omissions(bundle)] == ["1 image", "1 uploa"]
    files, _ = backup(home, tmp_path / "a.zip", images=True)
    assert (PICTURE_NAME in files, UPLOAD_NAME in files) == (True, False)
    with closing(open_store(home)) as store:
        plain, illustrated = (
            b"".join(export(Bundle.of(store, "a", images=images), "html"))
            for images in (False, True)
        )
    assert b"<img" not in plain
    assert b'<img src="data:image/png;base64,' + b64encode(PICTURE) in illustrated


def test_a_lost_attachment_is_named(home, tmp_path):
    shutil.rmtree(home / "attachments/v1/files")
    files, bundle = backup(home, tmp_path / "a.zip", exact=True)
    assert files["attachments-missing.txt"] == f"{UPLOAD_NAME}\tnot found\n".encode()
    assert "prices.csv" in omissions(bundle)[0]


@pytest.mark.parametrize("top", ["export/", "export\\"])
def test_an_export_that_was_zipped_again_keeps_its_attachments(home, tmp_path, top):
    files, _ = backup(home, tmp_path / "a.zip", exact=True)
    with zipfile.ZipFile(tmp_path / "again.zip", "w") as again:
        for name, content in files.items():
            again.writestr(top + name.replace("/", top[-1]), content)
    assert backup(tmp_path / "again.zip", tmp_path / "b.zip", exact=True)[0] == files


def test_a_damaged_attachment_in_a_zip_costs_only_itself(home, tmp_path):
    files, _ = backup(home, tmp_path / "a.zip", exact=True)
    with zipfile.ZipFile(damaged := tmp_path / "damaged.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    damaged.write_bytes(damaged.read_bytes().replace(UPLOAD, UPLOAD[::-1]))
    copied, bundle = backup(damaged, tmp_path / "b.zip", exact=True)
    assert (copied[PICTURE_NAME], UPLOAD_NAME in copied) == (PICTURE, False)
    assert "prices.csv" in omissions(bundle)[0]
