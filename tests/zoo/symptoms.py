"""Whether a bug happened, going by what the consumer printed and not by kafault."""

import dataclasses

from zoo.scale_out import GROWN_PARTITIONS, SECOND

STARVED_MS = 3000


@dataclasses.dataclass
class Line:
    at_ms: int
    is_second: bool
    event: str
    words: list[str]


class Output:
    """Lines of the form `EVENT WORD…`, up to when a consumer began to close."""

    def __init__(self, timed_lines, end_ms):
        self.end_ms = end_ms
        self.lines = []
        for at_ms, text in timed_lines:
            event, *words = text.removeprefix(SECOND).split()
            if event == "closing":
                self.end_ms = at_ms
                break
            self.lines.append(Line(at_ms, text.startswith(SECOND), event, words))

    def of_first(self, *events):
        return [line for line in self.lines if line.event in events and not line.is_second]


def starves(output):
    return all(line.at_ms < output.end_ms - STARVED_MS for line in output.of_first("record"))


def stops_committing(output):
    commits = (line for line in output.lines if line.event == "committed")
    return not starves(output) and all(each.at_ms < output.end_ms - STARVED_MS for each in commits)


def misses_added_partitions(output):
    counts = [
        len(each.words) for each in output.lines if each.is_second and each.event == "assigned"
    ]
    return 0 < max(counts, default=0) < GROWN_PARTITIONS


def loses_partitions(output):
    return any(line.words for line in output.of_first("lost"))


def is_assigned_again(output):
    return len(output.of_first("assigned")) > 1


def dies(output):
    return bool(output.of_first("fatal"))


def changes_member_id(output):
    return len({line.words[0] for line in output.of_first("member")}) > 1


def is_replaced(output):
    """The second member is given everything, which the first never gave up."""
    everything = set(output.of_first("assigned")[0].words)
    return any(
        line.is_second and line.event == "assigned" and set(line.words) == everything
        for line in output.lines
    )


def overtakes_a_commit(output):
    """A commit is answered after the client stopped waiting for an older one."""
    abandoned = [int(line.words[0]) for line in output.of_first("unanswered")]
    answered = [int(line.words[0]) for line in output.of_first("answered")]
    return any(older < newer for older in abandoned for newer in answered)


def commits_an_older_offset(output):
    newest = {}
    for line in output.of_first("committed"):
        partition, offset = map(int, line.words)
        if offset < newest.get(partition, 0):
            return True
        newest[partition] = offset
    return False


def commits_what_another_reads(output):
    read_by_second = set()
    for line in output.lines:
        if line.is_second and line.event == "record":
            read_by_second.add(line.words[0])
        elif not line.is_second and line.event == "committed" and line.words[0] in read_by_second:
            return True
    return False


def keeps_lost_partitions(output):
    return changes_member_id(output) and not loses_partitions(output)


def rereads_what_it_committed(output):
    committed = {}
    for line in output.of_first("committed", "record"):
        partition, offset = map(int, line.words)
        if line.event == "committed":
            committed[partition] = offset
        elif offset < committed.get(partition, 0):
            return True
    return False
