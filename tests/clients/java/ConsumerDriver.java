import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.CloseOptions.GroupMembershipOperation;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.RangeAssignor;
import org.apache.kafka.clients.consumer.StickyAssignor;
import org.apache.kafka.clients.consumer.SubscriptionPattern;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

@SuppressWarnings({"deprecation", "removal"})
final class ConsumerDriver extends Driver implements ConsumerRebalanceListener {
    private static final Map<String, Class<?>> ASSIGNORS = Map.of(
            "range", RangeAssignor.class,
            "sticky", StickyAssignor.class,
            "cooperative", CooperativeStickyAssignor.class,
            "doubling", BadAssignors.Doubling.class,
            "forgetful", BadAssignors.Forgetful.class,
            "restless", BadAssignors.Restless.class);

    private void emit(String kind, Collection<TopicPartition> partitions) {
        emitPartitions(kind, partitions.stream().map(TopicPartition::partition).toList());
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
        emit("assigned", partitions);
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
        emit("revoked", partitions);
    }

    @Override
    public void onPartitionsLost(Collection<TopicPartition> partitions) {
        emit("lost", partitions);
    }

    private boolean brokerAssigns() {
        return options.path("assignor").asText().equals("server");
    }

    private Properties settings() {
        Properties settings = new Properties();
        settings.put("group.id", options.get("group").asText());
        settings.put("auto.offset.reset", "earliest");
        settings.put("auto.commit.interval.ms", "300");
        settings.put("fetch.max.wait.ms", "100");
        if (brokerAssigns()) {
            settings.put("group.protocol", "consumer");
        } else {
            settings.put("partition.assignment.strategy",
                    ASSIGNORS.get(options.path("assignor").asText("range")).getName());
            settings.put("heartbeat.interval.ms", "300");
            if (options.has("session_ms")) {
                settings.put("session.timeout.ms", options.get("session_ms").asText());
            }
        }
        return withSettings(settings);
    }

    private void subscribe(KafkaConsumer<String, String> consumer) {
        String pattern = options.path("pattern").asText();
        if (pattern.isEmpty()) {
            consumer.subscribe(List.of(options.get("topic").asText()), this);
        } else if (brokerAssigns()) {
            consumer.subscribe(new SubscriptionPattern(pattern), this);
        } else {
            consumer.subscribe(Pattern.compile(pattern), this);
        }
    }

    private void obey(KafkaConsumer<String, String> consumer, JsonNode command) throws InterruptedException {
        switch (command.get("do").asText()) {
            case "stall" -> Thread.sleep(command.get("ms").asLong());
            case "rejoin" -> consumer.enforceRebalance(command.path("reason").asText());
            case "subscribe" -> {
                List<String> topics = new ArrayList<>();
                command.get("topics").forEach(each -> topics.add(each.asText()));
                consumer.subscribe(topics, this);
            }
            default -> throw new IllegalArgumentException(command.toString());
        }
    }

    @Override
    void run() throws InterruptedException {
        var text = new StringDeserializer();
        var consumer = new KafkaConsumer<>(settings(), text, text);
        subscribe(consumer);
        JsonNode command;
        while (!isStop(command = commands.poll())) {
            if (command != null) {
                obey(consumer, command);
            }
            try {
                for (var each : consumer.poll(Duration.ofMillis(50))) {
                    emitRecord("record", each.partition(), each.offset(), each.value());
                }
            } catch (KafkaException | IllegalStateException error) {
                emitError(error);
                Thread.sleep(50);
            }
        }
        var leaving = command.path("silently").asBoolean()
                ? GroupMembershipOperation.REMAIN_IN_GROUP
                : GroupMembershipOperation.DEFAULT;
        try {
            consumer.close(CloseOptions.timeout(Duration.ofSeconds(2)).withGroupMembershipOperation(leaving));
        } catch (KafkaException error) {
            emitError(error);
        }
    }
}
