"""What makes it safe to leave a proxy running: its token, reloads, drain and settings."""

import base64
import json
import os
import shutil
import signal
import ssl

from support.clusters import kept_pki
from support.control import CONTROL, Control, control_of, ctl, ctl_json
from support.kafault import kafault
from support.waiting import until
from support.wire import Wire

TOKEN = "s3cret-for-tests"


def test_beyond_loopback_the_port_demands_a_token(serve, fake, tmp_path):
    wide = ("-b", fake.address, "--control", "0.0.0.0:0")
    refused = kafault("proxy", "-l", "127.0.0.1:0", *wide)
    assert (refused.returncode, "--control-no-auth" in refused.stderr) == (2, True)
    assert control_of(serve(*wide, "--control-no-auth")).get("/v1/groups")["groups"] == []

    through = serve(*wide, env=os.environ | {"KAFAULT_CONTROL_TOKEN": TOKEN})
    stranger = control_of(through)
    for path in ("/", "/metrics", "/v1/groups", "/proxies", "/v1/events"):
        assert stranger.refusal("GET", path) == (401, "Authorization")
    assert control_of(through, token=TOKEN[:-1]).refusal("POST", "/v1/reset")[0] == 401
    assert stranger.get("/healthz")
    assert control_of(through, token=TOKEN).post("/v1/reset")
    password = base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
    assert stranger.get("/version", headers={"Authorization": f"Basic {password}"})
    (tmp_path / "token").write_text(f"{TOKEN}\r\n")
    assert ctl_json(stranger.url, "groups", "--control-token-file", tmp_path / "token")
    assert "token" in ctl(stranger.url, "groups").stderr
    through.stop()
    assert TOKEN not in through.said + through.recording.read_text()


def test_a_web_page_cannot_drive_it(serve, fake):
    control = control_of(
        serve("-b", fake.address, *CONTROL, "--control-allow-host", "kafault.test")
    )
    for headers, field in [
        ({"Host": "rebound.example:8474"}, "Host"),
        ({"Origin": "https://elsewhere.example"}, "Origin"),
        ({"Origin": "null"}, "Origin"),
        ({"Origin": "http://127.0.0.1:1"}, "Origin"),
        ({"Sec-Fetch-Site": "cross-site"}, "Origin"),
    ]:
        assert control.refusal("POST", "/v1/rules", headers=headers, api="Fetch") == (403, field)
    assert control.get("/v1/rules", headers={"Host": "kafault.test:8474"}) == {"rules": []}
    assert control.get("/v1/rules", headers={"Origin": control.url}) == {"rules": []}


def test_sighup_renews_certificates_and_keeps_the_old_if_the_new_are_bad(
    serve, fake, pki, tmp_path
):
    renewed = kept_pki("other")
    certificate, key = tmp_path / "proxy.pem", tmp_path / "proxy.key"

    def install(source):
        shutil.copy(source / "proxy.pem", certificate)
        shutil.copy(source / "proxy.key", key)

    def trusting(source):
        return ssl.create_default_context(cafile=source / "ca.pem")

    def connect(source):
        return Wire(
            through.bootstrap,
            wrap=lambda plain: trusting(source).wrap_socket(plain, server_hostname="127.0.0.1"),
        )

    install(pki)
    through = serve(
        *("-b", fake.address, *CONTROL, "--tls-cert", certificate, "--tls-key", key),
        *("--control-tls-cert", certificate, "--control-tls-key", key),
    )
    url = control_of(through).url
    assert "--control-ca" in ctl(url, "groups").stderr
    assert "plain HTTP" in ctl(url.replace("https", "http"), "groups").stderr
    with connect(pki) as old:
        certificate.write_text("half written")
        through.popen.send_signal(signal.SIGHUP)
        through.await_line("reloaded the rest")
        assert "kept the old certificates" in through.said
        assert ctl_json(url, "groups", "--control-ca", pki / "ca.pem")
        connect(pki).close()

        install(renewed)
        through.popen.send_signal(signal.SIGHUP)
        until(lambda: "kafault: reloaded" in through.errors, "the reload")
        assert Control(url, context=trusting(renewed)).get("/v1/groups")
        connect(renewed).close()
        assert old.call("Metadata", 12)["Brokers"]
    through.stop()


def test_sighup_replaces_the_script_and_drops_no_connection(serve, fake, script):
    def rule(rack):
        return script(f'kf.rack {{ broker = 1, rack = "{rack}" }}')

    through = serve("-b", fake.address, "-s", rule("first"))
    with Wire(through.bootstrap) as wire:

        def rack():
            return wire.call("Metadata", 12)["Brokers"][0]["Rack"]

        assert rack() == "first"
        script("kf.rack {")
        through.popen.send_signal(signal.SIGHUP)
        through.await_line("kept the old script")
        assert rack() == "first"
        rule("second")
        through.popen.send_signal(signal.SIGHUP)
        until(lambda: "kafault: reloaded" in through.errors, "the reload")
        assert rack() == "second"
    (reason,) = through.stop()["reasons"]
    assert "met no consumer" in reason


def test_a_drain_ends_at_its_limit(serve, fake):
    through = serve("-b", fake.address, "--drain", "300ms")
    with Wire(through.bootstrap) as wire:
        wire.call("Metadata", 12)
        assert through.stop()["complete"]
        assert wire.is_closed()


def test_options_come_from_the_environment_and_logs_can_be_json(launch, fake):
    variables = {
        "KAFAULT_BOOTSTRAP": fake.address,
        "KAFAULT_LISTEN": "127.0.0.1:0",
        "KAFAULT_CONTROL": "127.0.0.1:0",
        "KAFAULT_FAULT": "api=Fetch delay=1s\napi=Produce hold",
        "KAFAULT_DRY_RUN": "true",
        "KAFAULT_STRICT": "",
        "KAFAULT_SEED": "1",
        "KAFAULT_LOG_FORMAT": "json",
    }
    through = launch("proxy", "--seed", "2", env=os.environ | variables)
    rules = control_of(through).get("/v1/rules")["rules"]
    assert [(each["action"], each["dry_run"]) for each in rules] == [
        ("delay", True),
        ("hold", True),
    ]
    through.popen.terminate()
    assert through.wait() == 0
    lines = [json.loads(each) for each in through.errors]
    assert "fault 1 is armed" in lines[0]["message"]
    assert "seed 2" in lines[2]["message"]
    assert lines[-1]["verdict"] == "untested"

    result = kafault("proxy", env=variables | {"KAFAULT_DRAIN": "7"})
    assert (result.returncode, "KAFAULT_DRAIN" in result.stderr) == (2, True)
