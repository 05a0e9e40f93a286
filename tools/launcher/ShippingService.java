import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** The service in `kafault demo`. It gathers orders, and ships them in batches. */
public final class ShippingService implements ConsumerRebalanceListener {
    private static final int BATCH_SIZE = 247;
    private static volatile boolean isRunning = true;

    private final String servers = System.getenv("KAFKA_BOOTSTRAP_SERVERS");
    private final KafkaConsumer<String, String> consumer = new KafkaConsumer<>(
            Map.of("bootstrap.servers", servers, "group.id", "shipping", "client.id", "shipping",
                    "enable.auto.commit", "false", "heartbeat.interval.ms", "500"),
            new StringDeserializer(), new StringDeserializer());
    private final KafkaProducer<String, String> producer = new KafkaProducer<>(
            Map.of("bootstrap.servers", servers), new StringSerializer(), new StringSerializer());
    private final List<String> batch = new ArrayList<>();
    private final boolean isFixed;

    private ShippingService(boolean isFixed) {
        this.isFixed = isFixed;
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
        if (!isFixed) {
            // The bug: it leaves the batch to the next owner, and then commits past it.
            batch.clear();
        }
        shipAndCommit();
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {}

    private void shipAndCommit() {
        batch.forEach(order -> producer.send(new ProducerRecord<>("shipped", order)));
        producer.flush();
        batch.clear();
        consumer.commitSync();
    }

    private void serve() {
        consumer.subscribe(List.of("orders"), this);
        while (isRunning) {
            var orders = consumer.poll(Duration.ofMillis(500));
            orders.forEach(order -> batch.add(order.value()));
            if (batch.size() >= BATCH_SIZE || orders.isEmpty() && !batch.isEmpty()) {
                shipAndCommit();
            }
        }
        consumer.close();
        producer.close();
    }

    public static void main(String[] arguments) {
        Thread main = Thread.currentThread();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            isRunning = false;
            try {
                main.join(Duration.ofSeconds(10).toMillis());
            } catch (InterruptedException interruption) {
                Thread.currentThread().interrupt();
            }
        }));
        new ShippingService(arguments[0].equals("fixed-service")).serve();
    }
}
