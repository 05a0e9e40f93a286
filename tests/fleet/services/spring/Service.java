package fleet;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

import jakarta.annotation.PreDestroy;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Profile;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.stereotype.Component;

@SpringBootApplication
public class Service {
    @Component
    @Profile("!bulk")
    static class Listener {
        @KafkaListener(topics = "${TOPIC}", groupId = "${GROUP}")
        public void listen(String order) {
            System.out.println("handled " + order);
        }
    }

    @Component
    @Profile("bulk")
    static class BulkListener {
        private final ExecutorService pool = Executors.newCachedThreadPool();

        @KafkaListener(topics = "${TOPIC}", groupId = "${GROUP}", batch = "true")
        public void listen(List<String> orders) throws ExecutionException, InterruptedException {
            Future<?> written = pool.submit(() -> write(orders));
            // The container commits as soon as the listener returns.
            if (!"spring-pool".equals(System.getenv("BUG"))) {
                written.get();
            }
        }

        private static void write(List<String> orders) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(300));
            orders.forEach(order -> System.out.println("handled " + order));
        }

        @PreDestroy
        public void finishWork() throws InterruptedException {
            pool.shutdown();
            pool.awaitTermination(5, TimeUnit.SECONDS);
        }
    }

    public static void main(String[] arguments) {
        Map<String, Object> settings = new HashMap<>();
        settings.put("spring.kafka.bootstrap-servers", System.getenv("KAFKA_BOOTSTRAP_SERVERS"));
        settings.put("spring.kafka.consumer.auto-offset-reset", "earliest");
        if (System.getenv("SHORT_TIMEOUTS") != null) {
            settings.put("spring.kafka.consumer.properties.session.timeout.ms", "6000");
            settings.put("spring.kafka.consumer.heartbeat-interval", "500ms");
        }
        SpringApplication application = new SpringApplication(Service.class);
        application.setDefaultProperties(settings);
        application.run(arguments);
    }
}
