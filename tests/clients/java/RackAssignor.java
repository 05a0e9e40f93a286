import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.coordinator.group.api.assignor.ConsumerGroupPartitionAssignor;
import org.apache.kafka.coordinator.group.api.assignor.GroupAssignment;
import org.apache.kafka.coordinator.group.api.assignor.GroupSpec;
import org.apache.kafka.coordinator.group.api.assignor.MemberAssignment;
import org.apache.kafka.coordinator.group.api.assignor.SubscribedTopicDescriber;

/** Runs in the broker, whose own assignors ignore racks. A partition goes to a member in its rack. */
public final class RackAssignor implements ConsumerGroupPartitionAssignor {
    private record Share(Map<Uuid, Set<Integer>> partitions) implements MemberAssignment {}

    @Override
    public String name() {
        return "rack";
    }

    @Override
    public GroupAssignment assign(GroupSpec group, SubscribedTopicDescriber topics) {
        List<String> members = group.memberIds().stream().sorted().toList();
        Map<String, MemberAssignment> shares = new HashMap<>();
        Set<Uuid> subscribed = new HashSet<>();
        for (String member : members) {
            shares.put(member, new Share(new HashMap<>()));
            subscribed.addAll(group.memberSubscription(member).subscribedTopicIds());
        }
        for (Uuid topic : subscribed) {
            for (int partition = 0; partition < topics.numPartitions(topic); partition++) {
                Set<String> racks = topics.racksForPartition(topic, partition);
                String owner = members.stream()
                        .filter(each -> racks.contains(group.memberSubscription(each).rackId().orElse("")))
                        .findFirst()
                        .orElse(members.get(0));
                shares.get(owner).partitions().computeIfAbsent(topic, id -> new HashSet<>()).add(partition);
            }
        }
        return new GroupAssignment(shares);
    }
}
