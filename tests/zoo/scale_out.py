"""Runs a consumer, and a second copy once the first has a record. Their output is merged."""

import signal
import subprocess
import sys
import threading

SECOND = "second:"
output_lock = threading.Lock()


def relay(consumer, *prefix):
    for line in consumer.stdout:
        with output_lock:
            print(*prefix, line, end="", flush=True)
        yield line


def drain(lines):
    for _ in lines:
        pass


def start():
    return subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, text=True)


def main():
    # The consumers get the signal too, and this outlives them to pass on their last lines.
    signal.signal(signal.SIGTERM, lambda *_: None)
    first = start()
    lines = relay(first)
    if not any(line.startswith("record") for line in lines):
        return first.wait()
    second = start()
    threading.Thread(target=drain, args=[relay(second, SECOND)]).start()
    drain(lines)
    statuses = first.wait(), second.wait()
    return statuses[0] or statuses[1]


if __name__ == "__main__":
    sys.exit(main())
