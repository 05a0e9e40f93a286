package example;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.kafka.annotation.KafkaListener;

/** A sample service with a bug: it takes for granted that each payment comes once. */
@SpringBootApplication
public class Payments {
    /** Another service, which takes the money. */
    public interface Bank {
        void take(String payment);
    }

    /** Stands for a database that all instances share. */
    private final Set<String> charged = ConcurrentHashMap.newKeySet();

    private final Bank bank;

    Payments(Bank bank) {
        this.bank = bank;
    }

    @KafkaListener(topics = "${payments.topic}", concurrency = "2")
    void charge(String payment) {
        charged.add(payment);
        bank.take(payment);
    }
}
