package fleet;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;

import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A job that passes each order on. Like a cluster's, it restarts from its last checkpoint. */
public class Service {
    public static void main(String[] arguments) throws Exception {
        String bootstrap = System.getenv("KAFKA_BOOTSTRAP_SERVERS");
        Path checkpoints = Files.createDirectories(Path.of("checkpoints").toAbsolutePath());
        Configuration settings = new Configuration();
        settings.set(CheckpointingOptions.CHECKPOINTING_INTERVAL, Duration.ofSeconds(1));
        settings.set(CheckpointingOptions.CHECKPOINTS_DIRECTORY, checkpoints.toUri().toString());
        settings.set(CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION,
                ExternalizedCheckpointRetention.RETAIN_ON_CANCELLATION);
        try (var files = Files.walk(checkpoints)) {
            files.filter(each -> each.endsWith("_metadata"))
                    .max(Comparator.comparingLong(each -> each.toFile().lastModified()))
                    .ifPresent(last -> settings.set(StateRecoveryOptions.SAVEPOINT_PATH, last.toString()));
        }

        KafkaSource<String> source = KafkaSource.<String>builder()
                .setBootstrapServers(bootstrap)
                .setTopics(System.getenv("TOPIC"))
                .setGroupId(System.getenv("GROUP"))
                .setValueOnlyDeserializer(new SimpleStringSchema())
                .build();
        KafkaSink<String> sink = KafkaSink.<String>builder()
                .setBootstrapServers(bootstrap)
                .setRecordSerializer(KafkaRecordSerializationSchema.builder()
                        .setTopic(System.getenv("OUTPUT"))
                        .setValueSerializationSchema(new SimpleStringSchema())
                        .build())
                .setDeliveryGuarantee(System.getenv("EXACTLY_ONCE") != null
                        ? DeliveryGuarantee.EXACTLY_ONCE : DeliveryGuarantee.AT_LEAST_ONCE)
                .setTransactionalIdPrefix(System.getenv("GROUP"))
                // Flink's default of an hour is more than a broker allows.
                .setProperty("transaction.timeout.ms", "600000")
                .build();

        var job = StreamExecutionEnvironment.createLocalEnvironment(2, settings);
        job.fromSource(source, WatermarkStrategy.noWatermarks(), "orders").sinkTo(sink);
        job.execute();
    }
}
