package kafault;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Supplier;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterTestExecutionCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * One consumer group behind kafault, and the faults on it. Put it in a static field with
 * {@code @RegisterExtension}. When a test ends, its faults are undone, and whatever kafault found fails it.
 */
public final class Kafault implements BeforeEachCallback, AfterTestExecutionCallback, AfterAllCallback {
    private static final Duration PATIENCE = Duration.ofMinutes(1);
    private static final long POLL_MILLISECONDS = 200;
    private static final Path REPORTS = Path.of("target", "kafault-reports");

    private final String group;
    private final Map<String, Object> options = new HashMap<>();
    private final List<String> topicScopes = new ArrayList<>();
    private Supplier<String> cluster = () -> "";
    private String scope;
    private long cursor;
    private boolean hasFaults;
    private Path handled;

    /** For a group with a new name. */
    public Kafault() {
        this("test-" + UUID.randomUUID());
    }

    public Kafault(String group) {
        this.group = group;
    }

    /** Uses your cluster in place of a local one, as in {@code inFrontOf(container::getBootstrapServers)}. */
    public Kafault inFrontOf(Supplier<String> bootstrap) {
        cluster = bootstrap;
        return this;
    }

    /** Sets an option of each test's scope, such as "strict" or "max_pause". */
    public Kafault with(String option, Object value) {
        options.put(option, value);
        return this;
    }

    /** The address to give the clients. The proxy starts when it is first needed. */
    public String bootstrap() {
        return proxy().bootstrap();
    }

    public String group() {
        return group;
    }

    /** Makes a topic that is deleted after the class's last test, and returns its whole name. */
    public String topic(String name, int partitions) {
        JsonObject opened = post("/scopes", Map.of("groups", "none-" + UUID.randomUUID(), "topic", name + "-{run}:" + partitions));
        topicScopes.add(opened.get("id").getAsString());
        return name + "-" + opened.get("run").getAsString();
    }

    public void feed(String topic) {
        feed(topic, Map.of());
    }

    /** Writes records with ids to the topic. They must reach {@link #handled}, unless "sink" names another place. */
    public void feed(String topic, Map<String, ?> more) {
        if (hasFaults) {
            throw new IllegalStateException("call feed before any fault");
        }
        proxy().text("DELETE", "/scopes/" + scope, Map.of());
        open(merged(Map.of("feed", topic, "sink", "file:" + handled), more));
    }

    /** Tells that the service has handled the record with this value. Any thread may call it. */
    public synchronized void handled(String value) {
        try {
            if (handled != null) {
                Files.writeString(handled, value + "\n", StandardOpenOption.APPEND);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Evicts a member: a name, "leader", or "owner:TOPIC/PARTITION". */
    public void kill(String member) {
        hasFaults = true;
        cursor = post(groupPath("/kill"), Map.of("member", member, "mode", "evict")).get("cursor").getAsLong();
    }

    /** Lets every member that was killed join again. */
    public void revive() {
        cursor = post(groupPath("/revive"), Map.of()).get("cursor").getAsLong();
    }

    /** Arms a fault on the group, and returns its id. */
    public long rule(Map<String, ?> keys) {
        hasFaults = true;
        return post("/rules", merged(Map.of("group", group), keys)).get("id").getAsLong();
    }

    public void remove(long rule) {
        proxy().text("DELETE", "/rules/" + rule, Map.of());
    }

    /** Runs a scenario on the group to its end. */
    public void scenario(String name, Map<String, ?> arguments) {
        hasFaults = true;
        JsonObject started = post("/scripts", Map.of("scenario", name, "args", merged(Map.of("group", group), arguments)));
        JsonObject ended = proxy().json("GET", "/scripts/" + started.get("id") + "/await", Map.of("within", "10m"));
        if (!ended.get("state").getAsString().equals("done")) {
            throw new AssertionError("the scenario " + name + " ended as " + ended.get("state") + ": " + ended.get("message"));
        }
    }

    public void awaitHit(long rule) {
        proxy().text("GET", "/rules/" + rule + "/await", Map.of());
    }

    /** Waits for so many members, and after a kill for the rebalance that it brings. */
    public void awaitStable(int members) {
        proxy().text("GET", groupPath("/await"), Map.of("members", members, "cursor", cursor));
    }

    /** Waits until the sinks show this many of the records that are fed. */
    public void awaitHandled(long count) throws InterruptedException {
        for (Instant deadline = Instant.now().plus(PATIENCE); Instant.now().isBefore(deadline); ) {
            JsonElement records = proxy().json("GET", "/report", Map.of("scope", scope)).get("records");
            if (records.isJsonObject() && records.getAsJsonObject().get("handled").getAsLong() >= count) {
                return;
            }
            Thread.sleep(POLL_MILLISECONDS);
        }
        throw new AssertionError("the sinks did not show " + count + " records within a minute");
    }

    /** Waits until the group has committed all that is in its topics now. */
    public void awaitCaughtUp() {
        proxy().text("GET", groupPath("/await-caught-up"), Map.of());
    }

    @Override
    public void beforeEach(ExtensionContext context) throws IOException {
        cursor = 0;
        hasFaults = false;
        synchronized (this) {
            handled = Files.createTempFile("kafault-", ".handled");
            handled.toFile().deleteOnExit();
        }
        if (scope != null) {
            // The last test failed before its body, and so was never judged.
            proxy().text("DELETE", "/scopes/" + scope, Map.of());
        }
        open(Map.of());
    }

    /** It comes before the test's own {@code @AfterEach}, so that its consumers still run. */
    @Override
    public void afterTestExecution(ExtensionContext context) throws IOException {
        String closed = scope;
        scope = null;
        if (closed == null || proxy().json("DELETE", "/scopes/" + closed, Map.of()).get("verdict").getAsString().equals("pass")) {
            return;
        }
        String name = context.getRequiredTestClass().getSimpleName() + "." + context.getDisplayName();
        Path page = Files.createDirectories(REPORTS).resolve(name.replaceAll("[^\\w.-]+", "-") + ".html");
        Files.writeString(page, proxy().text("GET", "/report", Map.of("scope", closed, "format", "html")));
        String text = proxy().text("GET", "/report", Map.of("scope", closed, "format", "text"));
        throw new AssertionError(text + "\nThe timeline is in " + page.toAbsolutePath());
    }

    @Override
    public void afterAll(ExtensionContext context) {
        topicScopes.forEach(each -> proxy().text("DELETE", "/scopes/" + each, Map.of()));
        topicScopes.clear();
    }

    private void open(Map<String, ?> more) {
        scope = null;
        scope = post("/scopes", merged(merged(Map.of("groups", group), options), more)).get("id").getAsString();
    }

    private Proxy proxy() {
        return Proxy.shared(cluster.get());
    }

    private JsonObject post(String path, Map<String, ?> fields) {
        return proxy().json("POST", path, fields);
    }

    private String groupPath(String rest) {
        return "/groups/" + Proxy.escape(group) + rest;
    }

    private static Map<String, Object> merged(Map<String, ?> first, Map<String, ?> second) {
        Map<String, Object> sum = new HashMap<>(first);
        sum.putAll(second);
        return sum;
    }
}
