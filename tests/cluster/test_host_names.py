"""--keep-host-names: logins that sign the broker's name pass, with the client's own identity."""

import json
import os

import pytest

from kafka_artifacts import resolve
from kafka_cluster import QUICK_START_FLAGS, Cluster, Listener
from support.clients import SESSION_MS, java, java_classes, streams_jars, toolchain
from support.kerberos import REALM, kdc
from support.reports import causes, only_group
from support.topics import Feeder, Topic

# Neither name is ever looked up outside the hosts file: the proxy is told where they are.
KERBEROS = Listener("KERBEROS", "SASL_PLAINTEXT", "broker.kafault.test")
IAM = Listener("IAM", "SASL_PLAINTEXT", "b-1.test.c1.kafka.eu-west-1.amazonaws.com")
AWS = "software.amazon.msk.auth.iam"
pytestmark = pytest.mark.xdist_group("host names")


def keytab_login(keytab, principal):
    module = "com.sun.security.auth.module.Krb5LoginModule"
    identity = f'keyTab="{keytab}" principal="{principal}@{REALM}"'
    return f"{module} required useKeyTab=true storeKey=true {identity};"


@pytest.fixture(scope="module")
def realm(tmp_path_factory):
    toolchain("a mount namespace", ["unshare", "--map-root-user", "--mount", "true"])
    directory = tmp_path_factory.mktemp("realm")
    service = f"kafka/{KERBEROS.advertised_host}"
    with kdc(directory, {"broker": service, "alice": "alice"}) as variables:
        java_realm = f"-Djava.security.krb5.conf={variables['KRB5_CONFIG']}"
        settings = {
            "sasl.kerberos.service.name": "kafka",
            "listener.name.kerberos.gssapi.sasl.jaas.config": keytab_login(
                directory / "broker.keytab", service
            ),
            "listener.name.iam.sasl.enabled.mechanisms": "AWS_MSK_IAM",
            "listener.name.iam.aws_msk_iam.sasl.jaas.config": "IamStandIn required;",
        }
        flags = (*QUICK_START_FLAGS, java_realm)
        with Cluster(1, settings, flags, None, [KERBEROS, IAM], [java_classes()]) as cluster:
            topic = Topic.create(cluster, partitions=2)
            with Feeder(topic):
                yield topic, directory, variables | {"JAVA_TOOL_OPTIONS": java_realm}


def java_consumer(topic, group, settings, *jars):
    options = {"bootstrap": "{bootstrap}", "topic": topic.name, "group": group}
    options |= {"session_ms": SESSION_MS, "settings": settings}
    return [*java("Driver", java_classes(), streams_jars(), *jars), "consume", json.dumps(options)]


def evict_one_of_two(launch, realm, listener, command, *options, **variables):
    topic, _, environment = realm
    address = f"{listener.advertised_host}:{topic.cluster.brokers[0].ports[listener.name]}"
    reach = ("-b", address, "--dial", f"{listener.advertised_host}=127.0.0.1", "--keep-host-names")
    fault = ("-s", "kill-member", "-a", "mode=evict", "-a", "members=2", "--stop-after-script")
    ran = launch(
        "run",
        *reach,
        *fault,
        "--instances=2",
        "--settle=2s",
        *options,
        "--",
        *command,
        env=os.environ | environment | variables,
    )
    assert ran.wait() == 0, ran.said
    assert "evicted" in dict(causes(only_group(ran.report())["rebalances"]))
    assert any("value-" in each for each in ran.output)


def test_java_logs_in_with_kerberos(launch, realm, group):
    settings = {
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.kerberos.service.name": "kafka",
        "sasl.jaas.config": keytab_login(realm[1] / "alice.keytab", "alice"),
    }
    evict_one_of_two(launch, realm, KERBEROS, java_consumer(realm[0], group, settings))


def test_librdkafka_logs_in_with_kerberos(launch, realm, group):
    settings = ["security.protocol=SASL_PLAINTEXT", "sasl.kerberos.min.time.before.relogin=0"]
    settings += ["heartbeat.interval.ms=300", "auto.offset.reset=earliest"]
    toolchain(
        "Kerberos", ["kinit", "-kt", realm[1] / "alice.keytab", "alice"], env=os.environ | realm[2]
    )
    command = ["kcat", "-Eu", "-b", "{bootstrap}", *(f"-X{each}" for each in settings)]
    evict_one_of_two(launch, realm, KERBEROS, [*command, "-G", group, realm[0].name])


def test_aws_own_library_signs_the_right_host_over_automatic_tls(launch, realm, group, tmp_path):
    library = resolve("aws-msk-iam-auth-2.3.2", ["software.amazon.msk:aws-msk-iam-auth:2.3.2"])
    settings = {
        "security.protocol": "SASL_SSL",
        "ssl.truststore.location": str(tmp_path / "ca" / "ca.p12"),
        "sasl.mechanism": "AWS_MSK_IAM",
        "sasl.jaas.config": f"{AWS}.IAMLoginModule required;",
        "sasl.client.callback.handler.class": f"{AWS}.IAMClientCallbackHandler",
    }
    command = java_consumer(realm[0], group, settings, f"{library}/*")
    credentials = {
        "AWS_ACCESS_KEY_ID": "TESTKEY",
        "AWS_SECRET_ACCESS_KEY": "not-a-real-secret",
        "AWS_REGION": "eu-west-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    evict_one_of_two(launch, realm, IAM, command, "--tls-auto", tmp_path / "ca", **credentials)

    address = f"127.0.0.1:{realm[0].cluster.brokers[0].ports[IAM.name]}"
    without = launch(
        "run",
        "-b",
        address,
        "--tls-auto",
        tmp_path / "ca",
        "--",
        *command,
        env=os.environ | credentials,
    )
    assert without.await_line("Hostname verification failed")
    assert without.await_line("add --keep-host-names")
    without.popen.terminate()
    without.wait()
