package example;

import java.util.Map;
import kafault.Kafault;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.context.TestConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

@SpringBootTest(properties = {
    "spring.kafka.consumer.auto-offset-reset=earliest",
    "spring.kafka.consumer.heartbeat-interval=300ms",
    "logging.level.root=warn",
})
class PaymentsTest {
    @RegisterExtension
    static final Kafault KAFAULT = new Kafault();

    @DynamicPropertySource
    static void connect(DynamicPropertyRegistry properties) {
        String topic = KAFAULT.topic("payments", 2);
        properties.add("payments.topic", () -> topic);
        properties.add("spring.kafka.bootstrap-servers", KAFAULT::bootstrap);
        properties.add("spring.kafka.consumer.group-id", KAFAULT::group);
    }

    @TestConfiguration
    static class TestBank {
        @Bean
        Payments.Bank bank() {
            return KAFAULT::handled;
        }
    }

    @Test
    void anEvictionChargesNoOneTwice(@Value("${payments.topic}") String topic) throws InterruptedException {
        KAFAULT.feed(topic, Map.of("guarantee", "exactly-once"));
        KAFAULT.awaitStable(2);
        KAFAULT.awaitHandled(10);

        // One consumer is evicted while it is still trying to commit a batch.
        String owner = "owner:" + topic + "/0";
        KAFAULT.awaitHit(KAFAULT.rule(Map.of("api", "OffsetCommit", "member", owner, "error", "COORDINATOR_LOAD_IN_PROGRESS")));
        KAFAULT.kill(owner);
        KAFAULT.awaitStable(1);
    }
}
