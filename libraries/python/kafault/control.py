"""A client of a proxy's control port."""

import json
import os
import urllib.error
import urllib.parse
import urllib.request
from dataclasses import dataclass
from typing import Any


class KafaultError(AssertionError):
    """A finding, a wait that ran out, or a request that kafault refused."""


def segment(text: str) -> str:
    return urllib.parse.quote(text, safe="")


@dataclass(frozen=True)
class Control:
    url: str
    bootstrap: str

    def text(self, method: str, path: str, **fields: object) -> str:
        given = {key: value for key, value in fields.items() if value is not None}
        body = json.dumps(given).encode() if method == "POST" else None
        query = "" if body else urllib.parse.urlencode(given)
        request = urllib.request.Request(f"{self.url}/v1{path}?{query}", body, method=method)
        if token := os.environ.get("KAFAULT_CONTROL_TOKEN"):
            request.add_header("Authorization", f"Bearer {token}")
        # An HTTP proxy that the environment names cannot reach loopback.
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(request) as answer:
                return str(answer.read().decode())
        except urllib.error.HTTPError as refusal:
            with refusal:
                raise KafaultError(json.load(refusal)["error"]) from None

    def json(self, method: str, path: str, **fields: object) -> dict[str, Any]:
        return dict(json.loads(self.text(method, path, **fields)))
