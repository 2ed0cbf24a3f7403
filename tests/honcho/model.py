"""What a Honcho 3.0 server answers, in memory. `test_contract.py` holds it to the real one."""

import json
import random
import re
import secrets
from collections import defaultdict
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlsplit

NAME = re.compile(r"[a-zA-Z0-9_-]{1,512}")
PAIR = ("agent", "owner")
REFUSED_MARKS = ("endoftext", "endofprompt")
CRASHING_MARKS = ("fim_prefix", "fim_middle", "fim_suffix")


def mark(name):
    return "<" + "|" + name + "|" + ">"


class Refusal(Exception):
    def __init__(self, status, detail="An unexpected error occurred"):
        self.status, self.detail = status, detail


def invalid(kind, value):
    return Refusal(422, [{"type": kind, "loc": ["body"], "msg": "invalid", "input": value}])


def now():
    return datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def new_id():
    return secrets.token_urlsafe(16)[:21]


def conclusion(text, observer, observed, session=None, level="explicit"):
    pair = {"observer_id": observer, "observed_id": observed}
    return {
        "id": new_id(),
        "content": text,
        **pair,
        "session_id": session,
        "level": level,
        "created_at": now(),
    }


def legal(name):
    if not NAME.fullmatch(name):
        raise invalid("string_pattern_mismatch", name)
    return name


def matches(value, wanted):
    if isinstance(wanted, dict) and "in" in wanted:
        return any(matches(value, one) for one in wanted["in"])
    if isinstance(wanted, dict) and "lte" in wanted:
        return datetime.fromisoformat(value) <= datetime.fromisoformat(wanted["lte"])
    if isinstance(wanted, dict):
        return all(
            not any(matches(value, each) for each in one) if key == "NOT" else matches(value.get(key), one)
            for key, one in wanted.items()
        )
    return wanted == "*" or value == wanted


def page(rows, body, query):
    size, number = int(query.get("size", 50)), int(query.get("page", 1))
    if size > 100:
        raise invalid("less_than_equal", query["size"])
    rows = [row for row in rows if matches(row, body.get("filters") or {})]
    rows = rows[::-1] if query.get("reverse") == "true" else rows
    items = rows[(number - 1) * size : number * size]
    return 200, {
        "items": items,
        "total": len(rows),
        "page": number,
        "size": size,
        "pages": -(-len(rows) // size),
    }


def batch(rows):
    if not 1 <= len(rows) <= 100:
        raise invalid("too_long", rows)
    for row in rows:
        if any(mark(name) in row["content"] for name in REFUSED_MARKS):
            raise invalid("value_error", row)
    return rows


class Workspace:
    def __init__(self):
        self.peers = set()
        self.sessions = {}  # for each, its members' settings
        self.messages = defaultdict(list)
        self.conclusions = []
        self.deleting = set()
        self.cards = {}  # by observer and observed
        self.cached_cards = {}  # by observer: without Redis, the server misses what its deriver writes
        self.dreams = []  # what each that is under way has read


class Model:
    def __init__(self, keys=None):
        self.keys = keys  # each key's workspace, or "*" for an admin key. None: no auth
        self.workspaces = {}
        self.poison = None  # a write that holds this text gets 500, every time
        self.embedding_down = False
        self.slow_deletion = False  # a deleted session stays unusable until `finish_deletions`
        self.dreams_off = False
        self._ties = random.Random(0)

    def messages(self, workspace, session=None):
        held = self.workspaces.get(workspace, Workspace()).messages
        return [row for name, rows in list(held.items()) if session in (None, name) for row in rows]

    def texts(self, workspace, session=None):
        return [row["content"] for row in self.messages(workspace, session)]

    def conclusions(self, workspace):
        """(observed peer, text) of each that a client posted, oldest first."""
        rows = self.workspaces.get(workspace, Workspace()).conclusions
        rows = [row for row in rows if (row["level"], row["session_id"]) == ("explicit", None)]
        return [(row["observed_id"], row["content"]) for row in rows]

    def knowledge(self, workspace):
        """All that the chat endpoint's model can see of the owner."""
        space = self.workspaces.get(workspace, Workspace())
        rows = [row for row in space.conclusions if row["observed_id"] == "owner"]
        rows += [row for row in self.messages(workspace) if row["peer_id"] == "owner"]
        return list(dict.fromkeys([row["content"] for row in rows] + space.cards.get(PAIR, [])))

    def start_dream(self, workspace):
        self.workspaces[workspace].dreams.append(self.knowledge(workspace))

    def finish_dreams(self, workspace):
        """Write a card, and deductions under the newest session, whichever one their text came from."""
        space = self.workspaces[workspace]
        while space.dreams:
            space.cards[PAIR] = texts = space.dreams.pop()
            newest = next((name for name in reversed(space.sessions) if name not in space.deleting), None)
            space.conclusions += [conclusion(text, *PAIR, newest, "deductive") for text in texts]

    def dream(self, workspace):
        self.start_dream(workspace)
        self.finish_dreams(workspace)

    def finish_deletions(self):
        for space in self.workspaces.values():
            for session in space.deleting:
                space.sessions.pop(session, None)
                space.messages.pop(session, None)
                space.conclusions[:] = [row for row in space.conclusions if row["session_id"] != session]
            space.deleting = set()

    def answer(self, method, target, authorization, content):
        """The status and the JSON of the answer."""
        url = urlsplit(target)
        if url.path == "/health":
            return 200, {"status": "ok"}
        try:
            if not url.path.startswith("/v3/workspaces"):
                raise Refusal(404, "Not Found")
            body = json.loads(content) if content else {}
            name, *path = url.path.split("/")[3:] or [body.get("id", "")]
            if self.keys is not None and self.keys.get(authorization.removeprefix("Bearer ")) not in (
                "*",
                name,
            ):
                raise Refusal(401, "Invalid JWT" if authorization else "No access token provided")
            return self._route(method, name, path, body, dict(parse_qsl(url.query)))
        except Refusal as refusal:
            return refusal.status, {"detail": refusal.detail}

    def _route(self, method, name, path, body, query):
        space = self.workspaces.get(name, Workspace())
        match method, *path:
            case ("POST",):
                known = legal(name) in self.workspaces
                self.workspaces[name] = space
                return 200 if known else 201, {"id": name}
            case "POST", "peers":
                known = legal(body["id"]) in space.peers
                self.workspaces.setdefault(name, space).peers.add(body["id"])
                return 200 if known else 201, {"id": body["id"]}
            case "POST", "peers", "list":
                return page([{"id": peer} for peer in sorted(space.peers)], body, query)
            case "GET" | "PUT", "peers", observer, "card":
                return 200, {"peer_card": self._card(space, (observer, query.get("target", observer)), body)}
            case "GET", "queue", "status":
                return 200, {"in_progress_work_units": len(space.dreams)}
            case "POST", "schedule_dream":
                if self.dreams_off:
                    raise Refusal(400, "Dreams are not enabled in the system configuration")
                assert (body["dream_type"], body["rebuild"]) == ("card_refresh", True)
                rows = [row for row in space.conclusions if row["observed_id"] == body["observed"]]
                space.cards[body["observer"], body["observed"]] = [row["content"] for row in rows]
                return 204, None
            case "POST", "sessions", "list":
                return page([{"id": id} for id in space.sessions if id not in space.deleting], body, query)
            case "POST", "sessions":
                known = legal(body["id"]) in space.sessions
                self._join(name, space, body["id"], body.get("peers") or {})
                return 200 if known else 201, {"id": body["id"], "is_active": True}
            case "PUT", "sessions", session, "peers", peer, "config":
                space.sessions[self._active(space, session)].setdefault(peer, {}).update(body)
                return 204, None
            case "DELETE", "sessions", session:
                space.deleting.add(self._active(space, session))
                if not self.slow_deletion:
                    self.finish_deletions()
                return 202, {"message": "Session deleted successfully"}
            case "POST", "sessions", session, "messages":
                return 201, self._post_messages(name, space, session, batch(body["messages"]))
            case "POST", "sessions", session, "messages", "list":
                if {"content", "id"} & set(body.get("filters") or {}):
                    raise Refusal(422, "Column is not allowed to be filtered on")
                return page(space.messages.get(session, []), body, query)
            case "POST", "conclusions":
                return 201, self._conclude(space, batch(body["conclusions"]))
            case "POST", "conclusions", "list":
                # By time alone, so those that share one may come in another order each time.
                rows = sorted(space.conclusions, key=lambda row: (row["created_at"], self._ties.random()))
                return page(rows[::-1], body, query)
            case "DELETE", "conclusions", wanted:
                if not (found := [row for row in space.conclusions if row["id"] == wanted]):
                    raise Refusal(404, f"Document {wanted} not found")
                space.conclusions.remove(found[0])
                return 204, None
            case "POST", "search":
                words = body["query"].lower().split()
                found = [
                    row for row in self.messages(name) if any(w in row["content"].lower() for w in words)
                ]
                return 200, found[: body.get("limit", 10)]
            case "POST", "peers", _, "chat":
                if body["target"] not in space.peers:
                    raise Refusal(404, "Peer not found")
                return 200, {"content": " ".join(self.knowledge(name)) or None}
        raise Refusal(404, "Not Found")

    def _card(self, space, pair, body):
        if body:
            space.peers.add(pair[0])
            space.cached_cards.pop(pair[0], None)
            space.cards[pair] = body["peer_card"]
            return body["peer_card"]
        if pair[0] not in space.peers:
            raise Refusal(404, f"Peer {pair[0]} not found")
        return space.cached_cards.setdefault(pair[0], dict(space.cards)).get(pair)

    def _active(self, space, session):
        if session not in space.sessions or session in space.deleting:
            raise Refusal(404, f"Session {session} not found")
        return session

    def _join(self, name, space, session, peers):
        if session in space.deleting:
            raise Refusal(404, f"Session {session} not found")
        self.workspaces.setdefault(name, space).peers.update(peers)
        space.sessions[session] = peers | space.sessions.get(session, {})

    def _is_poison(self, text):
        return bool(self.poison and self.poison in text)

    def _post_messages(self, name, space, session, rows):
        for row in rows:
            if len(row["content"]) > 25_000:
                raise invalid("string_too_long", row["content"])
            legal(row["peer_id"])
        for row in rows:
            crashes = any(mark(name) in row["content"] for name in CRASHING_MARKS)
            if crashes or self._is_poison(row["content"]) or not NAME.fullmatch(session):
                raise Refusal(500)
        self._join(name, space, session, {row["peer_id"]: {} for row in rows})
        stored = [
            {
                "id": new_id(),
                "content": row["content"].replace("\0", ""),
                "peer_id": row["peer_id"],
                "session_id": session,
                "workspace_id": name,
                "metadata": row.get("metadata") or {},
                "created_at": row.get("created_at") or now(),
                "token_count": len(row["content"].split()),
            }
            for row in rows
        ]
        space.messages[session] += stored
        return stored

    def _conclude(self, space, rows):
        for row in rows:
            text = row["content"]
            # The worst case, of one token a byte.
            if not 0 < len(text.encode()) <= 8192 or any(mark(name) in text for name in CRASHING_MARKS):
                raise invalid("value_error", row)
            if missing := {row["observer_id"], row["observed_id"]} - space.peers:
                raise Refusal(404, f"Peer {missing.pop()} not found")
            if row.get("session_id"):
                self._active(space, row["session_id"])
            if self.embedding_down or self._is_poison(text):
                raise Refusal(500)
        stored = [
            conclusion(
                row["content"].replace("\0", ""),
                row["observer_id"],
                row["observed_id"],
                row.get("session_id"),
            )
            for row in rows
        ]
        space.conclusions += stored
        return stored
