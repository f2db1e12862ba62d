import json
import random

import pytest

from turnkeep.v1.turn_pb2 import Turn
from turnkeep_server.masking import mask_message, masked

# Put together here, so that no scanner takes this file for a leak.
KEY = "sk-" + "proj-abcdEFGH1234ijklMNOP"
PEM = "-----BEGIN RSA " + "PRIVATE KEY-----\nMIIB\nabcd\n-----END RSA " + "PRIVATE KEY-----"
HIDDEN = {
    "Write to ana.b+x@mail.example.co.uk.": "Write to [email].",
    "<o'neil@example.com>": "<[email]>",
    "josé@bücher.example": "[email]",
    "请发到ana@example.com谢谢": "请发到[email]谢谢",
    "ana [at] example [dot] com": "[email]",
    "ａｎａ＠example.com": "[email]",
    "an\u200ba@exam\u00adple.com": "[email]",
    "ana&#64;example.com": "[email]",
    "https://x.example/?to=ana%40example.com&a=1": "https://x.example/?to=[email]&a=1",
    '{"to": "ana\\u0040example.com", "cut': '{"to": "[email]", "cut',
    "+1 (415) 555-0132 or 555-0132": "[phone] or [phone]",
    "(020) 7946 0958, 06.12.34.56.78, 030/1234567": "[phone], [phone], [phone]",
    "415\u2011555\u20110132 and ٠٥٠١٢٣٤٥٦٧": "[phone] and [phone]",
    "line\\n5550132": "line\\n[phone]",
    "on 2024-05-20 4155550132": "on [phone]",
    "4111 1111 1111 1111, cvv 123": "[card], cvv [secret]",
    "card4111111111111112": "card[card]",
    "3782-822463-10005": "[card]",
    "4111\n1111\n1111\n1111": "[card]",
    f"use {KEY}.": "use [secret].",
    "AKIA" + "IOSFODNN7EXAMPLE": "[secret]",
    "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln": "[secret]",
    f"a\n{PEM}\nb": "a\n[secret]\nb",
    PEM[:40]: "[secret]",
    "My password is hunter2 ok": "My password is [secret] ok",
    "DB_PASSWORD='two words' next": "DB_PASSWORD=[secret] next",
    "My password for my bank is hunter ok": "My password for my bank is [secret] ok",
    "My password is now hunter ok": "My password is now [secret] ok",
    "I changed my password to hunter2 today": "I changed my password to [secret] today",
    "| password | p4ssw0rd |": "| password | [secret] |",
    "mysql --password hunter -h db": "mysql --password [secret] -h db",
    "<password>hunter</password>": "<password>[secret]",
    "PIN number is 4321": "PIN number is [secret]",
    "The verification code is 482913": "The verification code is [secret]",
    "SECRET_KEY_BASE=abcdef": "SECRET_KEY_BASE=[secret]",
    "Cookie: a=1; sid=abc\nHost: x": "Cookie: [secret]\nHost: x",
    '{"password": {"old": "a", "new": ["b"]}, "n": {"c": 1}}': (
        '{"password": {"old": "[secret]", "new": ["[secret]"]}, "n": {"c": 1}}'
    ),
    '[{"token": "a"}, "plain"]': '[{"token": "[secret]"}, "plain"]',
    '[{"name": "X-Api-Key", "value": "a"}, {"name": "Host", "value": "b"}]': (
        '[{"name": "X-Api-Key", "value": "[secret]"}, {"name": "Host", "value": "b"}]'
    ),
    **{
        f'{{"{name}": "a"}}': f'{{"{name}": "[secret]"}}'
        for name in ("password_confirmation", "password2", "api_keys", "pinCode", "userPin", "cardCvv")
    },
    "password=ab%20cd": "password=[secret]",
    "密码：hunter2": "密码：[secret]",
    "Authorization: Basic YW5hOmI=": "Authorization: [secret]",
    "postgres://ana:p@ss@db/x": "postgres://ana:[secret]@db/x",
    "https://x.example/a.png?sig=abc&w=1": "https://x.example/a.png?sig=[secret]&w=1",
    "data:text/plain;base64,YUBiLmNj": "data:text/plain;base64,[secret]",
    '{"n": 4111111111111111,  "m": 12}': '{"n": "[card]",  "m": 12}',
    '{"apiKey": ["x", 1], "max_tokens": 5}': '{"apiKey": ["[secret]", "[secret]"], "max_tokens": 5}',
    '{"a": "ana@example.com", "a": 1}': '{"a": "[email]", "a": 1}',
    '{"ana@example.com": "\\ud800 a@b.cc"}': '{"[email]": "\ufffd [email]"}',
    '{"source": {"data": "YUBiLmNj"}}': '{"source": {"data": "[secret]"}}',
}
SHOWN = [
    "Order #W2378156 ships on 2024-05-20 14:30, or by 21/05/2024, for $12345.67.",
    "123e4567-e89b-12d3-a456-426614174000 and 0123456789abcdef0123456789abcdef",
    "A password needs 12 characters. I forgot my password. See W2378156 for the rest.",
    "Reset your password, then spin: it takes 300 tokens. @ana says 3 < 4.",
    '{"role": "user",\n "content": "caf\\u00e9", "n": 1.50}',
]


@pytest.mark.parametrize("text", HIDDEN)
def test_a_value_is_hidden_however_it_is_spelled(text):
    assert masked(text) == HIDDEN[text]


@pytest.mark.parametrize("text", SHOWN)
def test_other_text_is_left_exactly_as_it_is(text):
    assert masked(text) == text


def test_json_inside_json_stays_json_at_every_depth():
    chance = random.Random(1)
    for _ in range(300):
        text = value = chance.choice(list(HIDDEN))
        depth = chance.randint(1, 4)
        for _ in range(depth):
            text = json.dumps({"text": text, "edge": '\\"'}, ensure_ascii=chance.random() < 0.5)
        text = masked(text)
        for _ in range(depth):
            text = json.loads(text)["text"]
        assert text == HIDDEN[value]


@pytest.mark.parametrize(
    "unit", ["a", "a.", "1 ", "\\", "[", '"', "a@", "://a:", 'pin="', "eyJ", "-----BEGIN "]
)
def test_a_long_run_of_near_matches_does_not_hide_what_follows(unit):
    # A pattern that backtracks would take hours over this.
    assert "ana@" not in masked(unit * (300_000 // len(unit)) + "\nana@example.com")


def test_a_message_loses_its_bytes_and_the_values_of_secret_labels():
    turn = Turn(parts=[{"media": {"data": b"ana@example.com"}}], metadata={"token": "x", "a@b.cc": "plain"})
    mask_message(turn)
    assert turn == Turn(parts=[{"media": {"data": b""}}], metadata={"token": "[secret]", "[email]": "plain"})
