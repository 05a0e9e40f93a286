package example;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Copy this file beside your tests, and opt in with {@code @RegisterExtension}. When a test ends,
 * its faults are undone and its verdict counts.
 */
public final class Kafault implements BeforeEachCallback, AfterEachCallback {
    private final HttpClient http = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final String group;
    private long scope;
    private long cursor;

    public Kafault(String group) {
        this.group = escape(group);
    }

    @Override
    public void beforeEach(ExtensionContext context) throws IOException, InterruptedException {
        cursor = 0;
        scope = number(call("POST", "/scopes?groups=" + group), "id");
    }

    @Override
    public void afterEach(ExtensionContext context) throws IOException, InterruptedException {
        HttpResponse<String> report = call("DELETE", "/scopes/" + scope + "?format=text");
        assertEquals("pass", report.headers().firstValue("Kafault-Verdict").orElse(""), report.body());
    }

    /** Evicts a member: a name, "leader", or "owner:TOPIC/PARTITION". */
    public void kill(String member) throws IOException, InterruptedException {
        cursor = number(call("POST", "/groups/" + group + "/kill?mode=evict&member=" + escape(member)), "cursor");
    }

    /** Waits for so many members, and after a kill for the rebalance that it brings. */
    public void awaitStable(int members) throws IOException, InterruptedException {
        call("GET", "/groups/" + group + "/await?members=" + members + "&cursor=" + cursor);
    }

    private HttpResponse<String> call(String method, String path) throws IOException, InterruptedException {
        String url = System.getenv("KAFAULT_CONTROL_URL");
        String token = System.getenv("KAFAULT_CONTROL_TOKEN");
        assertNotNull(url, "run it as: kafault run --local-cluster --control 127.0.0.1:0 -- mvn test");
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(url + "/v1" + path))
                .method(method, HttpRequest.BodyPublishers.noBody());
        if (token != null) {
            request.header("Authorization", "Bearer " + token);
        }
        HttpResponse<String> answer = http.send(request.build(), HttpResponse.BodyHandlers.ofString());
        assertTrue(answer.statusCode() < 300, answer.body());
        return answer;
    }

    private static long number(HttpResponse<String> answer, String field) {
        Matcher found = Pattern.compile("\"" + field + "\":\\s*(\\d+)").matcher(answer.body());
        assertTrue(found.find(), answer.body());
        return Long.parseLong(found.group(1));
    }

    private static String escape(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }
}
