import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;

/** One consumer, producer or worker on a thread of its own. The process may have several. */
public abstract class Driver {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final Map<Integer, Driver> DRIVERS = new ConcurrentHashMap<>();
    private static final List<Thread> THREADS = new CopyOnWriteArrayList<>();

    final BlockingQueue<JsonNode> commands = new LinkedBlockingQueue<>();
    JsonNode options;
    int index;

    /** Returns once its work is done, or it has been told to stop. */
    abstract void run() throws Exception;

    static boolean isStop(JsonNode command) {
        return command != null && command.path("do").asText().equals("stop");
    }

    final ObjectNode event(String kind) {
        return JSON.createObjectNode()
                .put("event", kind)
                .put("at_ms", System.currentTimeMillis())
                .put("consumer", index);
    }

    final void emitRecord(String kind, int partition, long offset, String value) {
        System.out.println(event(kind).put("partition", partition).put("offset", offset).put("value", value));
    }

    final void emitPartitions(String kind, Collection<Integer> partitions) {
        ObjectNode event = event(kind);
        partitions.stream().sorted().forEach(event.putArray("partitions")::add);
        System.out.println(event);
    }

    final void emitError(Throwable error) {
        System.out.println(event("error").put("text", error.toString()));
    }

    final Properties withSettings(Properties settings) {
        settings.put("bootstrap.servers", options.get("bootstrap").asText());
        options.path("settings").properties()
                .forEach(each -> settings.put(each.getKey(), each.getValue().asText()));
        return settings;
    }

    private static void start(String role, JsonNode options, int index) {
        Driver driver = switch (role) {
            case "consume" -> new ConsumerDriver();
            case "produce" -> new ProducerDriver();
            case "share" -> new ShareDriver();
            case "stream" -> new StreamsDriver();
            case "connect" -> new ConnectDriver();
            default -> throw new IllegalArgumentException(role);
        };
        driver.options = options;
        driver.index = index;
        DRIVERS.put(index, driver);
        Thread thread = new Thread(() -> {
            try {
                driver.run();
            } catch (Exception error) {
                throw new IllegalStateException(error);
            }
            System.out.println(driver.event("closed"));
        });
        THREADS.add(thread);
        thread.start();
    }

    private static void stopAll() {
        DRIVERS.values().forEach(each -> each.commands.add(JSON.createObjectNode().put("do", "stop")));
        try {
            for (Thread thread : THREADS) {
                thread.join();
            }
            Runtime.getRuntime().halt(0);
        } catch (InterruptedException error) {
            Runtime.getRuntime().halt(1);
        }
    }

    public static void main(String[] arguments) throws Exception {
        ObjectNode options = (ObjectNode) JSON.readTree(arguments[1]);
        Runtime.getRuntime().addShutdownHook(new Thread(Driver::stopAll));
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        int count = options.path("consumers").asInt(1);
        for (int index = 0; index < count; index++) {
            start(arguments[0], options, index);
        }
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; count == 0 && (line = input.readLine()) != null; ) {
            ObjectNode command = (ObjectNode) JSON.readTree(line);
            int index = command.get("consumer").asInt();
            if (command.get("do").asText().equals("start")) {
                start(arguments[0], options.deepCopy().setAll(command), index);
            } else {
                DRIVERS.get(index).commands.add(command);
            }
        }
    }
}
