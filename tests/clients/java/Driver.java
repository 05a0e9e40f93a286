import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

public final class Driver {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final Map<String, String> ASSIGNORS =
            Map.of("range", "Range", "sticky", "Sticky", "cooperative", "CooperativeSticky");
    private static final CountDownLatch STOPPING = new CountDownLatch(1);

    private Driver() {}

    private static ObjectNode event(String kind, int consumer) {
        return JSON.createObjectNode()
                .put("event", kind)
                .put("at_ms", System.currentTimeMillis())
                .put("consumer", consumer);
    }

    private static void emitRecord(ObjectNode event, int partition, long offset, String value) {
        System.out.println(event.put("partition", partition).put("offset", offset).put("value", value));
    }

    private record Listener(int consumer) implements ConsumerRebalanceListener {
        private void emit(String kind, Collection<TopicPartition> partitions) {
            ObjectNode event = event(kind, consumer);
            partitions.stream().map(TopicPartition::partition).sorted()
                    .forEach(event.putArray("partitions")::add);
            System.out.println(event);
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
    }

    private static Properties withSettings(Properties settings, JsonNode options) {
        settings.put("bootstrap.servers", options.get("bootstrap").asText());
        options.path("settings").properties()
                .forEach(each -> settings.put(each.getKey(), each.getValue().asText()));
        return settings;
    }

    private static Properties consumerSettings(JsonNode options) {
        Properties settings = new Properties();
        settings.put("group.id", options.get("group").asText());
        settings.put("auto.offset.reset", "earliest");
        settings.put("auto.commit.interval.ms", "300");
        settings.put("fetch.max.wait.ms", "100");
        String assignor = options.path("assignor").asText("range");
        if (assignor.equals("server")) {
            settings.put("group.protocol", "consumer");
        } else {
            settings.put("partition.assignment.strategy",
                    "org.apache.kafka.clients.consumer." + ASSIGNORS.get(assignor) + "Assignor");
            settings.put("heartbeat.interval.ms", "300");
            if (options.has("session_ms")) {
                settings.put("session.timeout.ms", options.get("session_ms").asText());
            }
        }
        return withSettings(settings, options);
    }

    @SuppressWarnings({"deprecation", "removal"})
    private static void consume(JsonNode options, int index) {
        var text = new StringDeserializer();
        var consumer = new KafkaConsumer<>(consumerSettings(options), text, text);
        consumer.subscribe(List.of(options.get("topic").asText()), new Listener(index));
        while (STOPPING.getCount() > 0) {
            try {
                for (var each : consumer.poll(Duration.ofMillis(50))) {
                    emitRecord(event("record", index), each.partition(), each.offset(), each.value());
                }
            } catch (KafkaException | IllegalStateException error) {
                System.out.println(event("error", index).put("text", error.toString()));
            }
        }
        consumer.close(CloseOptions.timeout(Duration.ofSeconds(2)));
    }

    private static void produce(JsonNode options) {
        Properties settings = withSettings(new Properties(), options);
        boolean transactional = settings.containsKey("transactional.id");
        var text = new StringSerializer();
        try (var producer = new KafkaProducer<>(settings, text, text)) {
            if (transactional) {
                producer.initTransactions();
                producer.beginTransaction();
            }
            for (int number = 0; number < options.get("count").asInt(); number++) {
                String value = "value-" + number;
                int partition = number % options.get("partitions").asInt();
                var record = new ProducerRecord<String, String>(options.get("topic").asText(), partition, null, value);
                producer.send(record, (sent, error) -> {
                    if (error == null) {
                        emitRecord(event("produced", 0), sent.partition(), sent.offset(), value);
                    } else {
                        System.out.println(event("error", 0).put("text", error.toString()));
                    }
                });
                if (STOPPING.await(options.path("pace_ms").asLong(), TimeUnit.MILLISECONDS)) {
                    break;
                }
            }
            if (transactional) {
                producer.commitTransaction();
            }
        } catch (InterruptedException error) {
            Thread.currentThread().interrupt();
        }
    }

    public static void main(String[] arguments) throws Exception {
        JsonNode options = JSON.readTree(arguments[1]);
        List<Thread> threads = new ArrayList<>();
        for (int number = 0; number < options.path("consumers").asInt(1); number++) {
            int index = number;
            boolean produces = arguments[0].equals("produce");
            threads.add(new Thread(produces ? () -> produce(options) : () -> consume(options, index)));
        }
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            STOPPING.countDown();
            try {
                for (Thread thread : threads) {
                    thread.join();
                }
                Runtime.getRuntime().halt(0);
            } catch (InterruptedException error) {
                Runtime.getRuntime().halt(1);
            }
        }));
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        threads.forEach(Thread::start);
    }
}
