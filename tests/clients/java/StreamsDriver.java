import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.TaskMetadata;
import org.apache.kafka.streams.ThreadMetadata;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.StateRestoreListener;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** Keeps every record in a store, so that each partition is a task with state. */
final class StreamsDriver extends Driver implements StateRestoreListener {
    private static final String STORE = "seen";

    private Set<Integer> active = Set.of();
    private Set<Integer> standby = Set.of();

    private final class Keeper extends ContextualProcessor<String, String, Void, Void> {
        @Override
        public void process(Record<String, String> record) {
            var place = context().recordMetadata().orElseThrow();
            KeyValueStore<String, String> store = context().getStateStore(STORE);
            store.put(Long.toString(place.offset()), record.value());
            emitRecord("record", place.partition(), place.offset(), record.value());
        }
    }

    @Override
    public void onRestoreStart(TopicPartition partition, String store, long from, long to) {}

    @Override
    public void onBatchRestored(TopicPartition partition, String store, long offset, long count) {}

    @Override
    public void onRestoreEnd(TopicPartition partition, String store, long count) {
        System.out.println(event("restored").put("partition", partition.partition()).put("count", count));
    }

    private Topology topology() {
        var text = Serdes.String();
        var store = options.path("persistent").asBoolean()
                ? Stores.persistentKeyValueStore(STORE)
                : Stores.inMemoryKeyValueStore(STORE);
        return new Topology()
                .addSource("source", text.deserializer(), text.deserializer(), options.get("topic").asText())
                .addProcessor("keeper", Keeper::new, "source")
                .addStateStore(Stores.keyValueStoreBuilder(store, text, text), "keeper");
    }

    private Properties settings() {
        Properties settings = new Properties();
        settings.put("application.id", options.get("group").asText());
        settings.put("state.dir", options.get("state_dir").asText());
        settings.put("commit.interval.ms", "300");
        settings.put("consumer.fetch.max.wait.ms", "100");
        if (options.path("assignor").asText().equals("server")) {
            settings.put("group.protocol", "streams");
        } else {
            settings.put("main.consumer.heartbeat.interval.ms", "300");
            settings.put("main.consumer.session.timeout.ms", options.get("session_ms").asText());
        }
        return withSettings(settings);
    }

    private static Set<Integer> partitionsOf(Collection<TaskMetadata> tasks) {
        return new HashSet<>(tasks.stream().map(each -> each.taskId().partition()).toList());
    }

    /** Streams has no callback for tasks, so this looks at what it publishes of them. */
    private void emitChanges(ThreadMetadata thread) {
        Set<Integer> nowActive = partitionsOf(thread.activeTasks());
        Set<Integer> nowStandby = partitionsOf(thread.standbyTasks());
        if (!nowActive.equals(active)) {
            emitPartitions("revoked", active.stream().filter(each -> !nowActive.contains(each)).toList());
            emitPartitions("assigned", nowActive.stream().filter(each -> !active.contains(each)).toList());
        }
        if (!nowStandby.equals(standby)) {
            emitPartitions("standby", nowStandby);
        }
        active = nowActive;
        standby = nowStandby;
    }

    @Override
    void run() throws InterruptedException {
        KafkaStreams streams = new KafkaStreams(topology(), settings());
        streams.setGlobalStateRestoreListener(this);
        streams.start();
        while (!isStop(commands.poll(50, TimeUnit.MILLISECONDS))) {
            streams.metadataForLocalThreads().forEach(this::emitChanges);
        }
        streams.close(CloseOptions.timeout(Duration.ofSeconds(20))
                .withGroupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
        emitPartitions("revoked", active);
    }
}
