"""A client of the control port that holds every answer to docs/openapi.yaml."""

import dataclasses
import http.client
import json
import os
import re
import urllib.parse

import jsonschema
import yaml

from support.kafault import ROOT, kafault
from support.waiting import PATIENCE

CONTROL = ("--control", "127.0.0.1:0")
OPENAPI = yaml.load((ROOT / "docs" / "openapi.yaml").read_text(), yaml.CSafeLoader)


def closed(node):
    """The file leaves room for later fields; today's server may send none that it does not list."""
    if isinstance(node, list):
        return [closed(each) for each in node]
    if not isinstance(node, dict):
        return node
    copy = {key: closed(value) for key, value in node.items()}
    return {"additionalProperties": False, **copy} if "properties" in node else copy


def resolved(node):
    if "$ref" not in node:
        return node
    kind, name = node["$ref"].split("/")[2:]
    return OPENAPI["components"][kind][name]


def operation_of(method, path):
    for template, item in OPENAPI["paths"].items():
        if re.fullmatch(re.sub(r"{\w+}", "[^/]+", template), path):
            return item.get(method.lower())
    return None


@dataclasses.dataclass
class Answer:
    status: int
    headers: object
    text: str

    @property
    def json(self):
        return json.loads(self.text)


def hold_to_openapi(method, path, answer):
    operation = operation_of(method, path)
    responses = operation["responses"] if operation else {"4XX": {"$ref": "#/_/responses/Error"}}
    response = responses.get(str(answer.status)) or responses.get(f"{answer.status // 100}XX")
    assert response, f"{method} {path} is not said to answer {answer.status}: {answer.text}"
    if answer.status != 204:
        content = resolved(response)["content"][answer.headers["Content-Type"].split(";")[0]]
        if "schema" in content:
            schema = closed({**content["schema"], "components": OPENAPI["components"]})
            jsonschema.validate(answer.json, schema)


class Control:
    def __init__(self, url, token=None, context=None):
        self.url = url
        self.address = urllib.parse.urlsplit(url).netloc
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.context = context

    def connect(self):
        if self.context:
            return http.client.HTTPSConnection(
                self.address, timeout=PATIENCE + 5, context=self.context
            )
        return http.client.HTTPConnection(self.address, timeout=PATIENCE + 5)

    def ask(self, method, path, body=None, headers=(), **fields):
        query = urllib.parse.urlencode(fields) if method in ("GET", "DELETE") else ""
        if body is None and fields and not query:
            body = json.dumps(fields)
        connection = self.connect()
        connection.request(method, f"{path}?{query}", body, self.headers | dict(headers))
        response = connection.getresponse()
        answer = Answer(response.status, response.headers, response.read().decode())
        connection.close()
        hold_to_openapi(method, path, answer)
        return answer

    def succeed(self, method, path, **fields):
        answer = self.ask(method, path, **fields)
        assert answer.status < 300, answer.text
        return answer.json if answer.text else None

    def refusal(self, method, path, **fields):
        """The status, and the field that the error names."""
        answer = self.ask(method, path, **fields)
        return answer.status, answer.json.get("field")

    def get(self, path, **fields):
        return self.succeed("GET", path, **fields)

    def post(self, path, **fields):
        return self.succeed("POST", path, **fields)

    def put(self, path, **fields):
        return self.succeed("PUT", path, **fields)

    def delete(self, path, **fields):
        return self.succeed("DELETE", path, **fields)

    def stream(self, **fields):
        connection = self.connect()
        connection.request(
            "GET", f"/v1/events?{urllib.parse.urlencode(fields)}", None, self.headers
        )
        return map(json.loads, connection.getresponse())


def control_of(proxy, **options):
    line = proxy.await_line("the control port is")
    return Control(re.search(r"https?://[^\s\"]+", line)[0], **options)


def holdings(group):
    return {
        member["name"]: {each["partition"] for each in member["partitions"]}
        for member in group["members"]
    }


def ctl(url, *words, **options):
    # The system's authorities have signed nothing here, and take 0.2 s to load under ASan.
    options["env"] = options.get("env", os.environ) | {"SSL_CERT_FILE": os.devnull}
    return kafault("ctl", "-u", url, *words, **options)


def ctl_json(url, *words, **options):
    """The answer of each proxy."""
    result = ctl(url, "--json", *words, **options)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]
