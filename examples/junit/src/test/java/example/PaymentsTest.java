package example;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.annotation.Import;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

/** "kafault run" sets SPRING_KAFKA_BOOTSTRAP_SERVERS, so the application needs no change. */
@SpringBootTest(properties = {
    "spring.kafka.consumer.auto-offset-reset=earliest",
    "spring.kafka.consumer.heartbeat-interval=300ms",
    "spring.kafka.consumer.properties.metadata.max.age.ms=1000",
    "logging.level.root=warn",
})
@Import(PaymentsTest.SlowBank.class)
class PaymentsTest {
    static final String NAME = "payments-" + UUID.randomUUID();

    @RegisterExtension
    final Kafault kafault = new Kafault(NAME);

    @DynamicPropertySource
    static void name(DynamicPropertyRegistry properties) {
        properties.add("payments.topic", () -> NAME);
        properties.add("spring.kafka.consumer.group-id", () -> NAME);
    }

    /** Keeps its first caller waiting. */
    static class SlowBank implements Payments.Bank {
        final CountDownLatch stuck = new CountDownLatch(1);
        final CountDownLatch unstuck = new CountDownLatch(1);
        final Semaphore confirmed = new Semaphore(0);

        @Override
        public void authorise(String payment) throws InterruptedException {
            if (stuck.getCount() > 0) {
                stuck.countDown();
                unstuck.await();
            }
        }

        @Override
        public void confirm(String payment) {
            confirmed.release();
        }
    }

    @Test
    @Timeout(120)
    void aZombieChargesNoOneTwice(
            @Autowired KafkaTemplate<String, String> kafka, @Autowired Payments payments, @Autowired SlowBank bank)
            throws Exception {
        kafault.awaitStable(2);
        kafka.send(NAME, 0, null, "one payment").get();

        bank.stuck.await();
        kafault.kill("owner:" + NAME + "/0");
        kafault.awaitStable(1);
        bank.confirmed.acquire();
        bank.unstuck.countDown();
        bank.confirmed.acquire();

        assertEquals(1, payments.charges.size(), "times that one payment was charged");
    }
}
