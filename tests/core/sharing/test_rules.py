import json
import re
from urllib.parse import quote

import pytest

from dsh_tui.core import Event
from dsh_tui.core.sharing.masking import EventMasker, SecretFinder
from dsh_tui.core.slices import finish
from tests.builders import Session
from tests.core.sharing.made_up import made_up, pieces_in

SAMPLES = made_up(0)
KEY = SAMPLES["deepseek"][1]


def masked(value, words=()):
    finder = SecretFinder(words)
    finder.read_value(value)
    return EventMasker(finder.secrets).mask_value(value)


@pytest.mark.parametrize("name", SAMPLES)
def test_each_kind_is_masked_and_its_surroundings_stay(name):
    for seed in range(40):
        text, secret = made_up(seed)[name]
        before, _, after = text.partition(secret)
        result = masked(text)
        assert pieces_in(result, secret, 6) == [], result
        assert result.startswith(f"{before}‹masked-") and result.endswith(f"›{after}"), result


@pytest.mark.parametrize(
    "text",
    [
        "PASSWORD={}",
        "password: {}",
        "password = {}",
        '"password":"{}"',
        "spring.datasource.password={}",
        "<password>{}</password>",
        "**Password:** `{}`",
        "| password | {} |",
        "Server=db;User Id=sa;Password={};Pooling=true",
        "$env:DB_PASS = '{}'",
        "password: str = '{}'",
        "define('DB_PASSWORD', '{}');",
        "os.environ['DB_PASSWORD'] = '{}'",
        "mysql -u root -p{} shop",
        "curl -s -u admin:{} localhost",
        "tool --password {}",
        "CREATE USER a IDENTIFIED BY '{}';",
        "my password is {}.",
        'curl -d "{{\\"password\\": \\"{}\\"}}"',
        "密码是{}。",
        "**密码**：{}",
        "口令: {}",
        "root:{}@tcp(db:3306)/shop",
        "password: |\n  {}",
        "your password has been reset to {}",
        '<add key="DbPassword" value="{}"/>',
        "db.setPassword('{}')",
        "requests.get(url, auth=('bob', '{}'))",
        "https://bob@corp.example:{}@git.example/a",
        "docker login -u bob -p {} registry.example",
        "echo '{}' | sudo -S ls",
        "ConvertTo-SecureString '{}' -AsPlainText",
        "DB_PW={}",
    ],
)
@pytest.mark.parametrize("password", ["hunter22", "Tr0ub4dor&3", "correct-horse-battery"])
def test_passwords_that_people_choose(text, password):
    if password.startswith("correct") and text.startswith("|"):
        password = "correct4horse"
    assert masked(text.format(password)) == text.format("‹masked-password-1›")


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "session 3f2a6c1e-8b7d-4e59-a0c3-5d1f9e7b2a64",
        "password = request.form",
        "password = request.form['password']",
        "token = self.get_token()",
        "忘记密码：联系管理员\nthe login page at auth/login2fa",
        "RC4_KEY = rc4_key_st",
        "self.password = credentials",
        "login(user=user, password=password)",
        "password1 = cleaned_data.get('password1')",
        "    password: str\n    token: Optional[str]",
        "  password: hashedPassword,",
        "API_KEY=${API_KEY}\nDB_PASSWORD=$DB_PASSWORD\nTOKEN=<your token>\nSECRET=",
        "OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx",
        "api_key = os.environ['OPENAI_API_KEY']",
        '{"apiKeyEnv": "DEEPSEEK_API_KEY", "max_tokens": 128000, "key": "a8f5f167f44f4964"}',
        '{"password": "Enter your password"}',
        "the password is required, and the token is invalid",
        "PASS: 127.0.0.1:8000",
        "Args:\n  user: who logs in\n  password: what they typed in",
        "<a href=/reset_password>Click this link</a>\nERROR PASSWORD: connection refused",
        "app.log:5432:ERROR:root:failed to connect",
        "notes.txt:1204:alpha:beta:gamma\nsrc/groups:77:alpha:beta:gamma\nweb:8080:a:b:not a word",
        "password: must have at least eight characters\nEnter password: access was denied",
        "password: the password of the account\ndef f(password: str or bytes",
        "    Args:\n        password: what opens the vault\n",
        "DB_PASSWORD: used to reach our database",
        "{pass: 'all tests passed', password: 'New password', secret: 'Client secret'}",
        'the password is "too short"\nprint("password: ", len(x), "long")',
        '{"password": "请输入密码", "confirmPassword": "确认密码"}',
        "root:*:0:0:System Administrator:/var/root:/bin/sh\ndaemon:*:19000:0:99999:7:::",
        "# .pgpass\nhostname:port:database:username:password\n*:5432:*:bob:${PASSWORD}",
        "a.py:5432:    else:\n- 127.0.0.1:5432:5432\narn:aws:logs:*:*:log-group:shop",
        "drwxr-xr-x 2 root root 4096 Jan  2 14:42 dev\n-rw-r--r-- means that others may read",
        "PWD=/srv/shop",
        "auth = base64.b64encode(pair.encode())\nSERVER_AUTH = '1.3.6.1.5.5.7.3.1'",
        "user_pass = '%s:%s' % pair",
        "pip install sk-learn-contrib-extras task-9fceb02d0ae598e95dc970b74767f193",
        "http://localhost:8080/@vite/client and git@github.com:a/b",
        "https://example.com/home/index /api/users/12 src/app/home/page.tsx",
        "请输入密码：然后点击登录。密码使用 bcrypt 加密，密钥长度是 2048 位。",
        "密码：至少八位。密码是必填项。密码：敏感信息，密码的算法是PBKDF2-SHA256",
        "Password: Authentication failure\nthe password is never written anywhere",
        ":param password: the raw password of a user",
        "admin/base2.html, /root/build2026 and admin/change_list2",
        "cache_key = 'a8f5f167f44f4964e6c998dee827110c'",
        "mask = ~flags/2, or about ~100/day",
        "Authorization: Bearer $TOKEN, or a bearer authentication scheme",
        'if line == "-----BEGIN PRIVATE' + ' KEY-----": read_the_rest_of_the_block()',
    ],
)
def test_ordinary_text_stays(text):
    assert masked(text) == text


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("cd /home/{}/shop", "alice"),
        ("/Users/{}", "alice.wu"),
        ("C:\\Users\\{}\\shop", "John Smith"),
        ("c:/Users/{}/shop", "张三"),
        ('{{"path":"C:\\\\Users\\\\{}\\\\a.txt"}}', "alice"),
        ("/mnt/c/Users/{}/shop", "alice"),
        ("\\\\wsl$\\Ubuntu\\home\\{}\\shop", "alice"),
        ("file:///home/{}/a.html", "alice"),
        ("文件在/home/{}下面", "alice"),
        ("ls ~{}/shop", "alice"),
        ("/nfs/home/{}/shop", "alice"),
        ("sqlite:////home/{}/a.db", "alice"),
        ("file:///c%3A/Users/{}/a.py", "alice"),
        ("?folder=C%3A%5CUsers%5C{}%5Cshop", "alice"),
        ("sessions/--C-Users-{}-shop--/", "alice"),
    ],
)
def test_the_name_in_a_home_path(path, name):
    assert masked(path.format(name)) == path.format("‹user›")


@pytest.mark.parametrize("depth", [1, 2])
def test_a_chinese_home_name_in_json_escapes(depth):
    text = "C:\\Users\\张三\\a"
    for _ in range(depth):
        text = json.dumps(text)
    result = masked(f"got {text}")
    assert "‹user›" in result and not re.search("5f20|4e09|张|三", result)


def test_a_home_name_goes_from_project_folders_but_not_from_prose():
    texts = ["/home/dev", "sessions/--home-dev-shop--", "npm run dev", "/home/dev2"]
    assert masked(texts) == [
        "/home/‹user›",
        "sessions/--home-‹user›-shop--",
        texts[2],
        "/home/‹user-2›",
    ]


@pytest.mark.parametrize("name", ["alice", "dev", "li.wei", "张三"])
@pytest.mark.parametrize(
    "output",
    [
        "total 8\ndrwxr-xr-x  2 @  @  4096 Jan  2 14:42 .\n-rw------- 12 root @ 1 Jan  2 14:42 a",
        "-rw-r--r--+ 1 @  staff  220 Jan  2 14:42 a",
        "-r--r--r-- 1 @ 197121 220 Jan  2 14:42 a",
        "-rw-r--r-- @/@  220 2026-01-02 14:42 a",
        "uid=1000(@) gid=1000(@) groups=1000(@),27(sudo)",
        "USER=@\nLOGNAME=@",
    ],
)
def test_an_owner_is_masked_without_any_home_path(output, name):
    rest = f"\nnpm run {name}"
    assert masked(output.replace("@", name) + rest) == output.replace("@", "‹user›") + rest


@pytest.mark.parametrize(
    "output",
    [
        "{}\n",
        "{}@laptop:~$ ls",
        "USER  PID %CPU\n{}   4242  0.0 sleep",
        "Uid: ( 1000/   {0})   Gid: ( 1000/   {0})",
        "sudo chown -R {0}:{0} build",
        "{}:x:1000:1000::/srv:/bin/sh",
        "USERNAME={}",
        "-rw-r--r-- 1 AzureAD+{} 4096 220 Jan  2 14:42 a",
    ],
)
def test_the_name_of_a_home_is_masked_where_it_names_an_account(output):
    finder = SecretFinder()
    finder.read_value("/home/alice")
    masker = EventMasker(finder.secrets)
    assert masker.mask_value(output.format("alice")) == output.format("‹user›")
    assert masker.masker.may_be_in(json.dumps(output.format("alice")).encode())


@pytest.mark.parametrize(
    "text",
    [
        'password = "{}"',
        "DB_PASSWORD='{}'",
        "DB_PASSWORD={}\nPORT=1",
        "  POSTGRES_PASSWORD: {}\n",
        '{{"pwd": "{}"}}',
        '"pw": "{}"',
        "db:\n  user: bob\n  password: {}\n  port: 1",
        "password: {}",
        "Here it is.\nwifi password: {}\nThanks",
        "mail:\n  port: 25\n  smtp_password: {}\n",
        "7: mail:\n8:   password: {}\n",
        "pass: '{}'",
        "session({{ secret: '{}' }})",
        "SECRET_KEY = '{}'",
        "Server=db;Password={};Pooling=true",
        "Server=db;Pwd={}",
        "<password>{}</password>",
        'the password is "{}"',
        "gpg --passphrase '{}' -d a.gpg",
        "ALTER USER a WITH PASSWORD '{}';",
        "mysql -u root -p'{}' shop",
        'curl -u "bob:{}" localhost',
        "curl -u bob:'{}' localhost",
        'echo "{}" | sudo -S ls',
        "密码：“{}”",
    ],
)
@pytest.mark.parametrize(
    "phrase",
    [
        "the cat is on the mat",
        "my password is very long",
        "I love 2 eat Pizza!",
        "我的 生日 是五月",
    ],
)
def test_a_password_that_reads_like_a_sentence(text, phrase):
    result = masked([text.format(phrase), f"I typed {phrase} twice"])
    assert [re.sub("‹.*›", "{}", one) for one in result] == [text.format("{}"), "I typed {} twice"]


@pytest.mark.parametrize(
    "text",
    [
        "db.example:5432:shop:bob:{}",
        "# mine\r\n*:*:*:postgres:{}\r\n",
        "<path>~/.pgpass</path>\n1: 10.0.0.7:7001:shop:bob:{}\n",
        "     2\tlocalhost:5433:*:bob@corp:{}",
        "+localhost:6432:shop:bob:{}",
        "10.0.0.7:7001:shop:bob:{}",
        "try this\npg-main.corp.example:443:shop:bob:{}\n",
        "3: /run/postgresql:31544:shop:bob:{}",
        'echo "db:7001:shop:bob:{}" >> ~/.pgpass',
        "machine git.example login bob password {}",
        "machine git.example\n  login bob\n  password {}\n",
    ],
)
@pytest.mark.parametrize("password", ["swordfish", "pg", "a\\:b#2026x"])
def test_the_lines_of_password_files(text, password):
    if text.startswith("machine"):
        password = "swordfish"
    assert masked(text.format(password)) == text.format("‹masked-password-1›")


def test_a_pgpass_line_is_found_in_an_event_that_holds_no_trigger_word():
    (event,) = map(Event.from_dict, Session().say("db.example:7001:shop:bob:swordfish").events)
    finder = SecretFinder(())
    finish(finder.read_rows([event]))
    assert [secret.value for secret in finder.secrets] == ["swordfish"]


def test_an_everyday_word_is_masked_only_where_it_is_a_password():
    assert masked(["postgres://postgres:postgres@db", {"password": "admin"}, "admin"]) == [
        "postgres://postgres:‹masked-password-1›@db",
        {"password": "‹masked-password-2›"},
        "admin",
    ]


@pytest.mark.parametrize(
    "disguise",
    [
        lambda secret: secret[:13] + "… (cut) …" + secret[-9:],
        lambda secret: secret[:-3] + "\n   12: " + secret[-3:],
        lambda secret: secret[:5] + "\\\n" + secret[5:],
        lambda secret: "".join(f"\x1b[31m{letter}\x1b[0m" for letter in secret),
        lambda secret: quote(secret, safe=""),
        lambda secret: json.dumps({"a": json.dumps({"b": secret})}),
        lambda secret: '{"a": "' + "".join(f"\\u{ord(one):04x}" for one in secret) + '"}',
        lambda secret: f"\ud83d{secret}İ",
    ],
)
@pytest.mark.parametrize("name", ["deepseek", "aws key", "shell"])
def test_a_secret_that_is_known_is_masked_in_any_disguise(name, disguise):
    text, secret = SAMPLES[name]
    first, second = masked([text, disguise(secret)])
    placeholder = first[first.index("‹") : first.index("›") + 1]
    assert placeholder in second
    assert pieces_in(second.replace(placeholder, " "), secret, 3) in ([], ["\\\\"]), second
    if second.startswith("{"):
        assert json.loads(second)


def test_a_password_before_an_unknown_command_is_known_by_itself_too():
    assert "swordfish" not in str(masked(["PGPASSWORD=swordfish dropdb shop", "try swordfish"]))


def test_an_everyday_password_does_not_hide_a_longer_one():
    assert masked(["password: admin", "password: admin!26x"]) == [
        "password: ‹masked-password-1›",
        "password: ‹masked-password-2›",
    ]


def test_similar_secrets_get_different_placeholders_and_names_are_masked_too():
    other = KEY[:-1] + "z"
    assert masked([KEY, other, {KEY: other}])[2] == {"‹masked-key-1›": "‹masked-key-2›"}


def test_a_chosen_word_goes_in_any_case_but_leaves_the_log_readable():
    value = {"type": "text", "text": "ACME and acmeCorp: text, 蓝鲸"}
    assert masked(value, ["acme", "text", "蓝鲸", " "]) == {
        "type": "text",
        "text": "‹masked-word-1› and ‹masked-word-1›Corp: ‹masked-word-2›, ‹masked-word-3›",
    }


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("My password is {}.", "swordfish"),
        ("账号admin，密码{}", "839201"),
        ("DB_PASSWORD={}", "Summer.Rain"),
        ("AWS_SECRET_ACCESS_KEY={}", "/x9Kq2mZ/pL0"),
        ("AWS_SESSION_TOKEN={} next", "".join(made_up(n)["bearer"][1] for n in range(30))),
        ("Try admin / {}.", "Winter2026!"),
        ("username/password: bob / {}", "Winter2026!"),
        ("use {} as the password", "Winter2026!"),
        ("| user | password |\n|---|---|\n| bob | `{}` |", "Winter2026!"),
        ("密码我已经改成了{}，别外传", "Winter2026!"),
        ("password: {}\nport: 1", "correct horse battery staple"),
        ("mysql://root:{}@db/shop", "P@ss-Horse42"),
        ("密码：{}", "Blue.Horse42"),
        ("my mail password is {} I think", "iqdllxxgqkinjwpl"),
        ("PASSWORD={}", "open sesame"),
        ("echo hi && echo {} | sudo -S ls", "hunter22"),
        ("db:5432:shop:bob:{}", "it's\"mine"),
        ("-rw-r--r-- 1 {} 197121 0 Jan  1 10:00 a", "John Smith"),
        ("-rw-r--r-- 1 DESKTOP-1+{} 197121 0 Jan  1 10:00 a", "bob"),
        ("密码：{}，别外传", "芝麻开门"),
        ("DB_PASSWORD={}", "pässwörd9"),
        ("maps_key = '{}'", SAMPLES["bearer"][1]),
        ("TOKEN_GITEA={}", SAMPLES["bearer"][1]),
        ("key = process.env.API_KEY || '{}'", SAMPLES["bearer"][1]),
        ("/login?token={}&a=1", "abcdefghijkl"),
        ("WEBHOOK_URL=https://chat.example/hooks/{}", SAMPLES["bearer"][1] + "1"),
    ],
    ids=lambda value: value[:20],
)
def test_values_that_are_easy_to_miss(text, secret):
    assert re.sub("‹.*›", "{}", masked(text.format(secret))) == text


@pytest.mark.parametrize(
    "fields",
    [
        lambda secret: {"headers": {"Authorization": f"Token {secret}"}},
        lambda secret: {"Cookie": f"sid={secret}"},
        lambda secret: {"webhook": f"https://chat.example/hooks/{secret}"},
        lambda secret: {"api_keys": ["none", secret]},
        lambda secret: {"args": ["serve", "--api-key", secret]},
    ],
)
def test_a_name_and_its_value_may_be_separate_strings_of_json(fields):
    secret = SAMPLES["bearer"][1]
    for value in (fields(secret), json.dumps(fields(secret))):
        assert pieces_in(str(masked(value)), secret) == []


@pytest.mark.parametrize("name", ["deepseek", "github", "anthropic", "google"])
@pytest.mark.parametrize("width", [14, 24, 33])
def test_a_key_that_appears_only_wrapped(name, width):
    key, commit = SAMPLES[name][1], "9fceb02d0ae598e95dc970b74767f19372d61af8"
    result = masked("\n  ".join([key[:width], key[width:], commit]))
    assert re.fullmatch(rf"(‹masked-\w+-1›\s+)+{commit}", result), result


def test_masking_twice_changes_nothing():
    once = masked([text for text, _ in SAMPLES.values()] + ["/home/alice/shop"])
    assert masked(once) == once


@pytest.mark.parametrize("start", ["password=", "cookie: a=", "token="])
@pytest.mark.parametrize("unit", ["a", "token=a1B2"])
def test_a_huge_value_is_masked_without_quadratic_work(start, unit):
    """It would take hours otherwise."""
    text = start + unit * (300_000 // len(unit))
    assert unit * 2 not in masked(text).replace("masked-token", "")


@pytest.mark.parametrize("unit", [":*:", "-rw-r--r-- 1 dev ", "dev ", "PASSWORD=a b "])
def test_a_flood_of_triggers_is_no_quadratic_work(unit):
    flood = unit * (100_000 // len(unit))
    assert masked(f"/home/dev {flood}").startswith("/home/‹user› ")
