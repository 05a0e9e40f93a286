"""The steps of main.go, with Toxiproxy's Python client."""

import sys

from toxiproxy import Toxiproxy


def show(step):
    print(step, len(proxy.toxics()), flush=True)
    input()


host, port = sys.argv[1].split(":")
client = Toxiproxy()
client.update_api_consumer(host, int(port))
client.version()
proxy = client.get_proxy("kafka")

proxy.add_toxic(name="slow", type="latency", attributes={"latency": 300})
show("slow")
proxy.destroy_toxic("slow")
proxy.disable()
show("disabled")
proxy.enable()
proxy.add_toxic(type="timeout", stream="upstream", attributes={"timeout": 0})
client.reset()
show("reset")
