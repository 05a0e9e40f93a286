import java.time.Duration;
import java.util.List;
import java.util.Properties;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.StringDeserializer;

/** A share consumer has no rebalance callbacks, so only its records show what it was given. */
final class ShareDriver extends Driver {
    @Override
    void run() {
        Properties settings = new Properties();
        settings.put("group.id", options.get("group").asText());
        settings.put("fetch.max.wait.ms", "100");
        var text = new StringDeserializer();
        var consumer = new KafkaShareConsumer<>(withSettings(settings), text, text);
        consumer.subscribe(List.of(options.get("topic").asText()));
        while (!isStop(commands.poll())) {
            try {
                for (var each : consumer.poll(Duration.ofMillis(50))) {
                    System.out.println(event("record").put("partition", each.partition())
                            .put("offset", each.offset()).put("value", each.value())
                            .put("deliveries", each.deliveryCount().orElse((short) 0)));
                }
            } catch (KafkaException error) {
                emitError(error);
            }
        }
        consumer.close(Duration.ofSeconds(2));
    }
}
