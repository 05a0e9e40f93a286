"""With default settings, kafault harms nothing that it was not asked to, and leaks nothing."""

import os
import signal
import subprocess
import sys

import pytest

from support.control import CONTROL, control_of, ctl
from support.kafault import kafault
from support.wire import Wire, call

PRODUCE = {"TopicData": [{"Name": "ledger", "PartitionData": [{"Records": b"x"}]}]}


def join(wire, group):
    me = {"GroupId": group, "MemberId": "m", "ProtocolType": "consumer", "GenerationId": 1}
    wire.call("JoinGroup", 1, SessionTimeoutMs=60_000, **me)
    wire.call("SyncGroup", 1, **me)


def joins_seen_by(fake):
    joins = (each.fields for each in fake.requests if each.api == "JoinGroup")
    return [(each["GroupId"].partition("-")[0], each["SessionTimeoutMs"]) for each in joins]


def test_a_producer_with_the_consumers_process_and_client_id_is_spared(controlled, fake):
    through, control = controlled("--only-group", "billing")
    fake.coordinate_one_member()
    with Wire(through.bootstrap, "rdkafka") as consumer:
        join(consumer, "billing")
        control.post("/v1/rules", outage="all")
        assert consumer.is_closed()
        with Wire(through.bootstrap, "rdkafka") as producer:
            producer.call("ApiVersions", 0)
            producer.call("Metadata", 1)
            producer.call("Produce", 3, Acks=1, **PRODUCE)
    assert fake.requests[-1].api == "Produce"


@pytest.mark.parametrize(
    ("more", "billing"), [([], ("billing.kafault", 6000)), (["--dry-run"], ("billing", 60_000))]
)
def test_the_guards_bind_fresh_groups_and_the_session_timeout(proxy, fake, more, billing):
    through = proxy("--only-group", "billing", "--fresh-groups", "--session-timeout", "6s", *more)
    fake.coordinate_one_member()
    for group in ("billing", "payroll"):
        with Wire(through.bootstrap, group) as wire:
            join(wire, group)
    assert joins_seen_by(fake) == [billing, ("payroll", 60_000)]


def test_the_fresh_groups_of_a_run_are_deleted(proxy, fake):
    through = proxy("--fresh-groups")
    fake.coordinate_one_member()
    place = {"NodeId": 1, "Host": "127.0.0.1", "Port": fake.port}
    fake.answers["FindCoordinator"] = lambda _: place
    with Wire(through.bootstrap) as wire:
        wire.call("FindCoordinator", 1, Key="billing")
        join(wire, "billing")
    through.stop()
    (joined,) = (each.fields["GroupId"] for each in fake.requests if each.api == "JoinGroup")
    assert (fake.requests[-1].api, fake.requests[-1].fields["GroupsNames"]) == (
        "DeleteGroups",
        [joined],
    )


def test_reset_undoes_advertised_addresses(controlled):
    through, control = controlled()
    control.put("/v1/advertise", host="elsewhere")
    assert call(through.bootstrap, "Metadata", 1)["Brokers"][0]["Host"] == "elsewhere"
    control.post("/v1/reset")
    assert call(through.bootstrap, "Metadata", 1)["Brokers"][0]["Host"] == "127.0.0.1"


@pytest.mark.parametrize("options", [("-s", "kill-member"), ("-f", "kill=evict member=leader")])
def test_a_proxy_does_not_guess_a_group_to_harm(fake, options):
    result = kafault("proxy", "-b", fake.address, "-l", "127.0.0.1:0", *options)
    assert result.returncode == 2
    assert "--only-group" in result.stderr


def test_a_script_may_watch_the_first_group_and_not_harm_it(proxy, fake, script):
    watch = 'local group = kf.group() group:await_stable() kf.log "seen" '
    through = proxy("-s", script(watch + 'group:member("c0"):kill()'))
    fake.coordinate_one_member()
    with Wire(through.bootstrap, "c0") as wire:
        join(wire, "payroll")
        through.await_line("does not guess a group")
    assert (through.stop()["faults"], through.logged()) == ([], ["seen"])


@pytest.mark.skipif(os.getuid() != 0, reason="only root can act as another user")
def test_with_no_token_the_control_port_refuses_another_user(controlled):
    host, port = controlled()[1].address.split(":")
    ask = (
        f"exec 3<>/dev/tcp/{host}/{port}; printf 'GET /v1/rules HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3"
    )
    answers = [
        subprocess.check_output(["bash", "-c", ask], user=user, cwd="/").split()[1]
        for user in (0, 65534)
    ]
    assert answers == [b"200", b"403"]


def test_allow_from_covers_the_control_port(proxy):
    control = control_of(proxy(*CONTROL, "--allow-from", "127.0.0.9/32"))
    assert control.refusal("GET", "/v1/rules")[0] == 403


def test_passwords_do_not_cross_the_network_in_the_clear():
    result = kafault("proxy", "-b", "127.0.0.1:1", "--upstream-tls", "-l", "0.0.0.0:0")
    assert result.returncode == 2
    assert "--allow-from" in result.stderr


def test_secrets_reach_neither_the_command_nor_a_message_nor_the_recording(launch, fake, script):
    tells = script(
        'local args = kf.args { password = "" } kf.log(args.password) error(args.password)'
    )
    options = ("-b", fake.address, "-s", tells, "-a", "password=hunter2")
    environment = os.environ | {"KAFAULT_UPSTREAM_PASSWORD": "hunter3"}
    broken = launch("run", *options, "--", "true", env=environment)
    printer = launch("run", "-b", fake.address, "--", "env", env=environment)
    assert (broken.wait(), printer.wait()) == (2, 3)
    files = [each.read_text() for each in (broken.recording, broken.live_report) if each.exists()]
    assert "hunter" not in "".join([broken.said, *printer.output, *files])
    assert "hunter4" not in ctl("http://:hunter4@127.0.0.1:1", "groups").stderr


@pytest.mark.parametrize("name", ["svc-dGVzdA==", "\x1b[2Jclear"])
def test_a_groups_name_stays_text_in_ctl(controlled, fake, name):
    through, control = controlled()
    fake.coordinate_one_member()
    with Wire(through.bootstrap) as wire:
        join(wire, name)
        results = [ctl(control.url, *words) for words in (("groups", name), ("metrics",))]
    assert [each.returncode for each in results] == [0, 0]
    assert all(name[-5:] in each.stdout and "\x1b" not in each.stdout for each in results)


def test_a_broker_that_answers_acks_zero_costs_no_record(proxy, fake):
    with Wire(proxy().bootstrap) as wire:
        for _ in range(20):
            wire.send("Produce", 3, answered=False, Acks=0, **PRODUCE)
        assert wire.call("Metadata", 1)["Brokers"]
    assert [each.api for each in fake.requests].count("Produce") == 20


COUNTS = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [1, 2, 15])
print("ready", flush=True)
signal.sigwait([1, 2, 15])
print("again" if signal.sigtimedwait([1, 2, 15], 0.7) else "closed", flush=True)
"""


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("wrapper", [(), ("sh", "-c", '"$0" "$@"; true')], ids=["bare", "wrapped"])
def test_a_signal_to_the_process_group_reaches_the_command_once(launch, fake, number, wrapper):
    command = (*wrapper, sys.executable, "-c", COUNTS)
    ran = launch("run", "-b", fake.address, "--", *command, start_new_session=True)
    ran.await_line("ready")
    os.killpg(ran.pid, number)
    assert (ran.wait(), ran.output) == (3, ["ready", "closed"])


def test_a_killed_kafault_leaves_no_descendant_running_or_stopped(launch, fake):
    shell = "setsid sh -c 'echo ready; kill -STOP $$' & sleep 600 & wait"
    ran = launch("run", "-b", fake.address, "--", "sh", "-c", shell)
    ran.await_line("ready")
    ran.kill()
    # They hold its standard output open for as long as they live.
    assert ran.wait() == -signal.SIGKILL
