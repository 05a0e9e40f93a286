package fleet;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

import com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.kafka.connect.cli.ConnectDistributed;
import org.apache.kafka.connect.mirror.MirrorMaker;

/** A worker of Kafka Connect, or with the argument "mirror", a node of MirrorMaker 2. */
public class Service {
    private static final String GROUP = System.getenv("GROUP");
    private static final String BOOTSTRAP = System.getenv("KAFKA_BOOTSTRAP_SERVERS");

    public static void main(String[] arguments) throws Exception {
        Map<String, String> settings = new HashMap<>();
        settings.put("plugin.discovery", "service_load");
        settings.put("offset.storage.partitions", "1");
        settings.put("status.storage.partitions", "1");
        if (System.getenv("SHORT_TIMEOUTS") != null) {
            settings.put("session.timeout.ms", "6000");
            settings.put("heartbeat.interval.ms", "500");
            settings.put("consumer.session.timeout.ms", "6000");
            settings.put("consumer.heartbeat.interval.ms", "500");
            settings.put("offset.flush.interval.ms", "1000");
            settings.put("scheduled.rebalance.max.delay.ms", "3000");
        }
        if (arguments[0].equals("mirror")) {
            mirror(settings);
        } else {
            work(settings);
        }
    }

    /** One cluster is both the source and the target. */
    private static void mirror(Map<String, String> workerSettings) throws Exception {
        String flow = GROUP + "->copy.";
        Map<String, String> settings = new HashMap<>(workerSettings);
        // MirrorMaker ignores most of a worker's settings unless they name the target cluster.
        workerSettings.forEach((key, value) -> settings.put("copy." + key, value));
        settings.put("clusters", GROUP + ",copy");
        settings.put(GROUP + ".bootstrap.servers", BOOTSTRAP);
        settings.put("copy.bootstrap.servers", BOOTSTRAP);
        settings.put("tasks.max", "2");
        settings.put("dedicated.mode.enable.internal.rest", "true");
        settings.put("listeners", "http://127.0.0.1:0");
        settings.put(flow + "enabled", "true");
        settings.put(flow + "topics", System.getenv("TOPIC"));
        settings.put(flow + "offset-syncs.topic.location", "target");
        // The test brokers have no authorizer, and heartbeats would go to a topic that runs share.
        settings.put("sync.topic.acls.enabled", "false");
        settings.put("emit.heartbeats.enabled", "false");
        MirrorMaker node = new MirrorMaker(settings);
        node.start();
        node.awaitStop();
    }

    /** A sink connector appends the orders to a file, and a source connector sends its lines on. */
    private static void work(Map<String, String> settings) throws Exception {
        settings.put("bootstrap.servers", BOOTSTRAP);
        settings.put("group.id", GROUP + "-workers");
        if (System.getenv("CONNECT_PROTOCOL") != null) {
            settings.put("connect.protocol", System.getenv("CONNECT_PROTOCOL"));
        }
        settings.put("listeners", "http://127.0.0.1:0");
        for (String part : new String[] {"key", "value"}) {
            settings.put(part + ".converter", "org.apache.kafka.connect.storage.StringConverter");
        }
        for (String store : new String[] {"config", "offset", "status"}) {
            settings.put(store + ".storage.topic", GROUP + "-" + store);
        }
        var worker = new ConnectDistributed().startConnect(settings);
        URI address = worker.rest().advertisedUrl();
        Files.writeString(Path.of(address.getPort() + ".url"), address.toString());
        create(address, "sink", Map.of("connector.class", "FileStreamSink", "file", "orders.txt", "tasks.max", "2",
                "topics", System.getenv("TOPIC"), "consumer.override.group.id", GROUP));
        create(address, "source", Map.of("connector.class", "FileStreamSource", "file", "orders.txt",
                "topic", System.getenv("OUTPUT")));
        worker.awaitStop();
    }

    /** Each worker tries, until the connector exists. */
    private static void create(URI worker, String name, Map<String, String> config) throws Exception {
        String body = new ObjectMapper().writeValueAsString(Map.of("name", name, "config", config));
        var read = HttpRequest.newBuilder(worker.resolve("connectors/" + name)).build();
        var write = HttpRequest.newBuilder(worker.resolve("connectors")).header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString(body)).build();
        HttpClient client = HttpClient.newHttpClient();
        while (client.send(read, HttpResponse.BodyHandlers.discarding()).statusCode() != 200) {
            client.send(write, HttpResponse.BodyHandlers.discarding());
            Thread.sleep(200);
        }
    }
}
