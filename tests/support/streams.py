"""Kafka Streams instances, and their tasks in the report."""


def start_instance(fleet, directory, number, **settings):
    name = f"i{number}"
    settings["application.server"] = f"host-{number}:8080"
    instance = fleet.start(name, settings, state_dir=str(directory / name))
    instance.name = f"{name}-StreamThread-1-consumer"
    return instance


def tasks_of(group, name, role, at_ms):
    return {
        each["partition"]
        for each in group["tasks"]
        if (each["member"], each["role"]) == (name, role)
        and each["from_ms"] <= at_ms < (each["to_ms"] or at_ms + 1)
    }
