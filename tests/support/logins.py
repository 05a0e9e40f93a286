"""SCRAM credentials for the shared cluster's user."""

import hashlib

from support.clusters import PASSWORD, USER
from support.topics import direct, poll_cluster
from support.wire import call

SALT, ITERATIONS = b"some salt", 4096


def salted(digest):
    return hashlib.pbkdf2_hmac(digest, PASSWORD.encode(), SALT, ITERATIONS)


def add_scram_user(cluster):
    for number, digest in enumerate(("sha256", "sha512"), start=1):
        credential = {
            "Name": USER,
            "Mechanism": number,
            "Iterations": ITERATIONS,
            "Salt": SALT,
            "SaltedPassword": salted(digest),
        }
        call(direct(cluster.brokers[0]), "AlterUserScramCredentials", 0, Upsertions=[credential])

    def is_known(broker):
        results = call(direct(broker), "DescribeUserScramCredentials", 0, Users=None)["Results"]
        return results and len(results[0]["CredentialInfos"]) == 2

    poll_cluster(lambda: all(map(is_known, cluster.brokers)), "the SCRAM credentials")
