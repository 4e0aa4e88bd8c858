"""Made-up secrets, assembled at run time so that no scanner flags this repository."""

import base64
import random
import string

ALPHANUMERIC = string.ascii_letters + string.digits
HEX = "0123456789abcdef"


def made_up(seed):
    """By name: a text that gives a secret away, and the secret in it."""
    chance = random.Random(seed)

    def some(length, alphabet=ALPHANUMERIC):
        return "".join(chance.choices(alphabet, k=length))

    def password():
        return some(3, string.ascii_letters) + some(9) + "7q"

    body = base64.b64encode(chance.randbytes(202)).decode()
    lines = "\n".join(body[at : at + 64] for at in range(0, len(body), 64))
    marker = "-----{} RSA PRIVATE" + " KEY-----"
    forms = {
        "deepseek": ("Use {} for it.", "sk" + "-" + some(32, HEX)),
        "anthropic": ("({})", "sk" + "-ant-api03-" + some(80, ALPHANUMERIC + "-_") + "AA"),
        "between chinese": ("我的是{}请保密", "sk" + "-proj-" + some(48)),
        "github": ("{}", "gh" + "p_" + some(36)),
        "slack": ("{}", "xo" + "xb-" + some(12, string.digits) + "-" + some(24)),
        "aws id": ("id {}", "AK" + "IA" + some(16, string.ascii_uppercase + "234567")),
        "aws key": ("aws_secret_access_key = {}", some(19) + "/" + some(10) + "+" + some(9)),
        "google": ("{}", "AI" + "za" + some(35)),
        "jwt": ("{}", "ey" + "J" + some(17) + ".ey" + "J" + some(40) + "." + some(43)),
        "private key": (f"{marker.format('BEGIN')}\n{{}}\n{marker.format('END')}", lines),
        "url": ("postgres://app:{}@db.example.com:5432/shop", password()),
        "url with signs": ("redis://:{}@cache:6379", password() + "@#" + some(4)),
        "bearer": ("curl -H 'Authorization: Bearer {}' localhost", some(40)),
        "basic": ("Authorization: Basic {}", base64.b64encode(f"a:{some(16)}".encode()).decode()),
        "link": ("http://127.0.0.1:3080/?token={}&view=1", some(32, HEX)),
        "slack hook": (
            "https://hooks.sl" + "ack.com/services/{}",
            f"T{some(8)}/B{some(8)}/{some(24)}",
        ),
        "feishu hook": ("https://open.feishu.cn/open-apis/bot/v2/hook/{}", some(36, HEX)),
        "env": ("DEBUG=1\nDB_PASSWORD={}\nPORT=80", password() + "!$x"),
        "shell": ("export SERVICE_TOKEN='{}'", password() + '"\\' + some(6)),
        "json": ('{{"user": "a", "clientSecret": "{}"}}', some(24)),
        "yaml": ("db:\n  password: {}\n  port: 5432", password()),
        "list": ("- name: ADMIN_PASSWORD\n  value: {}", password()),
        "option": ("deploy --api-key {} --yes", some(24)),
        "prose": ("The password for the staging box is {}, I think.", password()),
        "chinese": ("数据库密码：{}，请勿外传", password()),
        "chinese prose": ("把密码改成{}吧", password()),
    }
    return {name: (text.format(secret), secret) for name, (text, secret) in forms.items()}


def pieces_in(text, secret, size=7):
    """The stretches of the secret that `text` still holds."""
    pieces = {secret[at : at + size] for at in range(len(secret) - size + 1)}
    return sorted(piece for piece in pieces if piece in text)
