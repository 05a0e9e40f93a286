import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Each argument is a setting, as KEY=VALUE. */
public final class Consumer implements ConsumerRebalanceListener {
    private final KafkaConsumer<String, String> consumer;
    private volatile boolean stopping;

    private Consumer(Properties settings) {
        consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
    }

    private static void tell(String event, Collection<TopicPartition> partitions) {
        var line = new StringBuilder(event);
        partitions.forEach(each -> line.append(' ').append(each.partition()));
        System.out.println(line);
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
        System.out.println("member " + consumer.groupMetadata().memberId());
        tell("assigned", partitions);
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
        tell("revoked", partitions);
    }

    @Override
    public void onPartitionsLost(Collection<TopicPartition> partitions) {
        tell("lost", partitions);
    }

    private void run() {
        var closed = new CompletableFuture<Void>();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            stopping = true;
            closed.join();
        }));
        try (consumer) {
            consumer.subscribe(List.of(System.getenv("TOPIC")), this);
            while (!stopping) {
                for (var record : consumer.poll(Duration.ofMillis(100))) {
                    System.out.println("record " + record.partition() + " " + record.offset());
                }
            }
            System.out.println("closing");
        } catch (KafkaException error) {
            System.out.println("fatal " + error.getMessage());
            throw error;
        } finally {
            closed.complete(null);
        }
    }

    public static void main(String[] arguments) {
        var settings = new Properties();
        settings.put("bootstrap.servers", System.getenv("KAFKA_BOOTSTRAP_SERVERS"));
        settings.put("group.id", System.getenv("GROUP"));
        settings.put("heartbeat.interval.ms", "500");
        settings.put("auto.offset.reset", "earliest");
        for (var argument : arguments) {
            var pair = argument.split("=", 2);
            settings.put(pair[0], pair[1]);
        }
        new Consumer(settings).run();
    }
}
