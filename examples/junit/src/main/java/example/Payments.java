package example;

import java.util.Collection;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.kafka.annotation.KafkaListener;

/**
 * A sample application with a bug: it takes for granted that no one else has the payment that it
 * is working on.
 */
@SpringBootApplication
public class Payments {
    /** Another service, which may be slow. */
    public interface Bank {
        void authorise(String payment) throws InterruptedException;

        void confirm(String payment);
    }

    /** Stands for a database that all instances share. */
    final Collection<Long> charges = new CopyOnWriteArrayList<>();

    private final Bank bank;

    Payments(Bank bank) {
        this.bank = bank;
    }

    @KafkaListener(topics = "${payments.topic}", concurrency = "2")
    void charge(ConsumerRecord<String, String> payment) throws InterruptedException {
        bank.authorise(payment.value());
        charges.add(payment.offset());
        bank.confirm(payment.value());
    }
}
