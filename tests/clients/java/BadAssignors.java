import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor;
import org.apache.kafka.common.Cluster;
import org.apache.kafka.common.TopicPartition;

/** Mistakes that an application's own assignor can make. Each gives every member the same share. */
public abstract class BadAssignors implements ConsumerPartitionAssignor {
    abstract void takeAway(List<TopicPartition> all, List<TopicPartition> owned);

    @Override
    public String name() {
        return getClass().getSimpleName();
    }

    @Override
    public GroupAssignment assign(Cluster cluster, GroupSubscription group) {
        Map<String, Assignment> shares = new HashMap<>();
        group.groupSubscription().forEach((member, subscription) -> {
            List<TopicPartition> all = new ArrayList<>();
            for (String topic : subscription.topics()) {
                cluster.partitionsForTopic(topic)
                        .forEach(each -> all.add(new TopicPartition(topic, each.partition())));
            }
            takeAway(all, subscription.ownedPartitions());
            shares.put(member, new Assignment(all));
        });
        return new GroupAssignment(shares);
    }

    public static final class Doubling extends BadAssignors {
        @Override
        void takeAway(List<TopicPartition> all, List<TopicPartition> owned) {}
    }

    public static final class Forgetful extends BadAssignors {
        @Override
        void takeAway(List<TopicPartition> all, List<TopicPartition> owned) {
            all.removeIf(each -> each.partition() == 0);
        }
    }

    /** Every round revokes something, and so calls for another. */
    public static final class Restless extends BadAssignors {
        private static final long THINKING_NANOS = 100_000_000;

        @Override
        public List<RebalanceProtocol> supportedProtocols() {
            return List.of(RebalanceProtocol.COOPERATIVE);
        }

        @Override
        void takeAway(List<TopicPartition> all, List<TopicPartition> owned) {
            LockSupport.parkNanos(THINKING_NANOS);
            owned.stream().findFirst().ifPresent(all::remove);
        }
    }
}
