import java.util.Properties;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

final class ProducerDriver extends Driver {
    @Override
    void run() throws InterruptedException {
        Properties settings = withSettings(new Properties());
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
                        emitRecord("produced", sent.partition(), sent.offset(), value);
                    } else {
                        emitError(error);
                    }
                });
                if (isStop(commands.poll(options.path("pace_ms").asLong(), TimeUnit.MILLISECONDS))) {
                    break;
                }
            }
            if (transactional) {
                producer.commitTransaction();
            }
        }
    }
}
