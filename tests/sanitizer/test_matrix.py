"""Generated secrets, under every kind of name and in every form: no part of a value survives."""

import base64
import itertools
import random
import string

import pytest

from boxmaker.workers.memory.sanitizer import mask, mask_together, refuse, without_masks

ALNUM = string.ascii_letters + string.digits
SIGNS = "".join(set(string.punctuation) - set("\"'`\\"))
KEY_ALPHABETS = {
    "letters and digits": ALNUM,
    "hex": "0123456789abcdef",
    "base64": ALNUM + "+/",
    "base64url": ALNUM + "-_",
    "base32": string.ascii_uppercase + "234567",
    "letters": string.ascii_letters,
    "small letters": string.ascii_lowercase,
    "digits": string.digits,
    "signs": ALNUM + "".join(sorted(SIGNS)),
}
NAMES = (
    "S3_SECRET REDIS_TOKEN API_KEY_STRIPE DBPASS DB_PASS PASS PGPASSWORD DB_PASSWORD_2 MYSQL_PWD ROOTPW "
    "S3_KEY REDIS_KEY WEBSITE_KEY GHOST_KEY AZURE_PRIMARY_KEY PAGERDUTY_ROUTING_KEY FACEBOOK_PAGE_TOKEN "
    "CACHE_TOKEN PROJECT_SECRET NEXTAUTH_SECRET SECRET_KEY_BASE TOKEN_ADMIN PASSWORD_MAIN WIFI_PSK "
    "AUTH_SALT GCP_CREDENTIALS JWT_SECRET_REFRESH HOST_PASSWORD apiKey clientSecret smtpPass "
    "spring.datasource.password x-api-key"
)
BARE_FORMS = ("{n}={v}", "export {n}={v}\nDEBUG=1", "  {n}: {v}\n", "{n} = {v}", "docker run -e {n}={v} web")
QUOTED_FORMS = (
    '{n}="{v}"',
    "{n}='{v}' # live",
    '{{"{n}": "{v}", "a": 1}}',
    '{{\\"{n}\\":\\"{v}\\"}}',
    "{n}: `{v}`",
)
URL_FORMS = (
    "postgres://app:{v}@db/shop",
    "DATABASE_URL=postgres://app:ab/{v}@db.example:5432/shop?ssl=1",
    '"redis://:{v}@cache:6379/0"',
    "mongodb+srv://a@corp.example:{v}@cluster.example/",
    "db.example:5432:shop:app:{v}",
    "echo '*:*:*:app:{v}' > ~/.pgpass",
)


def survivors(forms, names, alphabet, length, rounds=1, seed=0):
    chance = random.Random(seed)
    for form, name, _ in itertools.product(forms, names, range(rounds)):
        value = "".join(chance.choices(alphabet, k=length))
        text = form.format(n=name, v=value)
        left = without_masks(mask(text))
        parts = (value[start : start + 3] for start in range(length - 2))
        if not refuse(text) or any(part in left and part not in form.format(n=name, v="") for part in parts):
            yield text


@pytest.mark.parametrize("alphabet", KEY_ALPHABETS)
def test_no_part_of_a_named_value_survives(alphabet):
    assert list(survivors(BARE_FORMS + QUOTED_FORMS, NAMES.split(), KEY_ALPHABETS[alphabet], 32)) == []


@pytest.mark.parametrize("length", [10, 16])
def test_no_part_of_a_quoted_password_survives(length):
    assert list(survivors(QUOTED_FORMS, ["DB_PASSWORD"], KEY_ALPHABETS["signs"], length, rounds=100)) == []


@pytest.mark.parametrize("alphabet", KEY_ALPHABETS)
def test_no_part_of_a_password_in_an_address_survives(alphabet):
    assert list(survivors(URL_FORMS, [""], KEY_ALPHABETS[alphabet], 24, rounds=20)) == []


@pytest.mark.parametrize("alphabet", ["letters and digits", "hex", "base64url", "letters"])
def test_no_part_of_a_token_in_place_of_a_user_survives(alphabet):
    forms = (
        "https://{v}@git.example/a.git",
        "https://{v}:x-oauth-basic@git.example",
        "https://{v}:@api.example",
    )
    assert list(survivors(forms, [""], KEY_ALPHABETS[alphabet], 32, rounds=20)) == []


def test_a_value_is_masked_wherever_it_is_repeated():
    value, known = "".join(random.Random(0).choices(ALNUM, k=32)), {}
    prompt, reply = mask_together([f"DB_PASSWORD={value}", f"I set it to `{value}`"], known)
    assert (prompt, reply) == (
        "DB_PASSWORD=[masked secret-assigned]",
        "I set it to `[masked secret-assigned]`",
    )
    assert mask_together([f"q={value}x"], known) == ("q=[masked secret-assigned]x",)
    assert value not in mask(f"Try {value}. So TOKEN={value}")


def test_a_plain_word_is_not_masked_inside_another():
    assert mask("PGPASSWORD=orange, not oranges; orange").endswith("not oranges; [masked secret-assigned]")


@pytest.mark.parametrize("value", ["kiln[hWraq", "{{r4uL%m8P/1;_-", "xm~1Z]c-|<GEV>"])
def test_a_quoted_password_that_starts_like_code_is_masked(value):
    assert mask(f'DB_PASSWORD="{value}"') == 'DB_PASSWORD="[masked secret-assigned]"'


def test_every_value_of_a_kubernetes_secret_is_masked_and_its_name_is_kept():
    value = base64.b64encode(b"postgres://app:sunflower@db").decode()
    manifest = "data:\n  DSN: {0}\n  seed: '{0}'\nkind: Secret\nmetadata:\n  name: databaselogin123\n"
    assert mask(manifest.format(value)) == manifest.format("[masked secret-assigned]")
