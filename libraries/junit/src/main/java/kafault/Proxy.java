package kafault;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;

/** A running proxy, and its control port. It stops when this JVM ends, which closes its standard input. */
record Proxy(String bootstrap, String control, Process process) {
    private static final Map<String, Proxy> BY_CLUSTER = new HashMap<>();
    private static final HttpClient HTTP = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY)
            .build();

    /** Starts at most one for each cluster. An empty address stands for a local cluster. */
    static synchronized Proxy shared(String cluster) {
        String url = System.getenv("KAFAULT_CONTROL_URL");
        if (url != null && cluster.isEmpty()) {
            return new Proxy(System.getenv("KAFKA_BOOTSTRAP_SERVERS"), url, null);
        }
        String named = cluster.isEmpty() ? System.getenv().getOrDefault("KAFAULT_BOOTSTRAP", "") : cluster;
        return BY_CLUSTER.computeIfAbsent(named, Proxy::start);
    }

    private static Proxy start(String cluster) {
        String program = System.getenv().getOrDefault("KAFAULT_PROGRAM", "kafault");
        String upstream = cluster.isEmpty() ? "--local-cluster" : "--bootstrap=" + cluster;
        try {
            Path log = Files.createTempFile("kafault-", ".log");
            log.toFile().deleteOnExit();
            Process process = new ProcessBuilder(program, "proxy", upstream, "--listen=127.0.0.1:0",
                            "--control=127.0.0.1:0", "--stop-at-eof", "--ready-file=/dev/stdout")
                    .redirectError(log.toFile())
                    .start();
            String ready = process.inputReader().readLine();
            if (ready == null) {
                throw new AssertionError("kafault did not start:\n" + Files.readString(log));
            }
            JsonObject addresses = JsonParser.parseString(ready).getAsJsonObject();
            return new Proxy(addresses.get("bootstrap").getAsString(), addresses.get("control").getAsString(), process);
        } catch (IOException e) {
            throw new UncheckedIOException("install kafault, or name it in KAFAULT_PROGRAM", e);
        }
    }

    static String escape(Object text) {
        return URLEncoder.encode(text.toString(), UTF_8).replace("+", "%20");
    }

    String text(String method, String path, Map<String, ?> fields) {
        boolean hasBody = method.equals("POST");
        String query = hasBody ? "" : fields.entrySet().stream()
                .map(each -> each.getKey() + "=" + escape(each.getValue()))
                .collect(Collectors.joining("&"));
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(control + "/v1" + path + "?" + query))
                .method(method, HttpRequest.BodyPublishers.ofString(hasBody ? new Gson().toJson(fields) : ""));
        String token = System.getenv("KAFAULT_CONTROL_TOKEN");
        if (token != null) {
            request.header("Authorization", "Bearer " + token);
        }
        try {
            HttpResponse<String> answer = HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString(UTF_8));
            if (answer.statusCode() >= 300) {
                JsonObject refusal = JsonParser.parseString(answer.body()).getAsJsonObject();
                throw new AssertionError("kafault: " + refusal.get("error").getAsString());
            }
            return answer.body();
        } catch (IOException e) {
            throw new UncheckedIOException("kafault does not answer at " + control, e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new AssertionError("interrupted while waiting for kafault", e);
        }
    }

    JsonObject json(String method, String path, Map<String, ?> fields) {
        return JsonParser.parseString(text(method, path, fields)).getAsJsonObject();
    }
}
