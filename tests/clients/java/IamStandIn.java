import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.Provider;
import java.security.Security;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import javax.security.auth.callback.CallbackHandler;
import javax.security.sasl.SaslException;
import javax.security.sasl.SaslServer;
import javax.security.sasl.SaslServerFactory;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.security.plain.PlainLoginModule;

/** A broker's side of AWS_MSK_IAM: the signature must be right for the broker's own host name. */
public final class IamStandIn extends PlainLoginModule {
    private static final String MECHANISM = "AWS_MSK_IAM";
    private static final String HOST = "b-1.test.c1.kafka.eu-west-1.amazonaws.com";
    private static final String SECRET = "not-a-real-secret";
    private static final List<String> SIGNED =
            List.of("Action", "X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date", "X-Amz-Expires",
                    "X-Amz-SignedHeaders");

    static {
        Security.addProvider(new Registration());
    }

    private static final class Registration extends Provider {
        private static final long serialVersionUID = 1;

        Registration() {
            super("IamStandIn", "1", MECHANISM);
            put("SaslServerFactory." + MECHANISM, Factory.class.getName());
        }
    }

    public static final class Factory implements SaslServerFactory {
        @Override
        public SaslServer createSaslServer(
                String mechanism, String protocol, String server, Map<String, ?> properties, CallbackHandler handler) {
            return new Server();
        }

        @Override
        public String[] getMechanismNames(Map<String, ?> properties) {
            return new String[] {MECHANISM};
        }
    }

    private static byte[] utf8(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }

    private static byte[] hmac(byte[] key, String text) throws GeneralSecurityException {
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(key, "HmacSHA256"));
        return mac.doFinal(utf8(text));
    }

    private static String sha256(String text) throws GeneralSecurityException {
        return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(utf8(text)));
    }

    private static String field(JsonNode login, String name) {
        return login.path(name.toLowerCase(Locale.ROOT)).asText();
    }

    private static String signatureFor(JsonNode login) throws GeneralSecurityException {
        String query = SIGNED.stream()
                .map(name -> name + "=" + URLEncoder.encode(field(login, name), StandardCharsets.UTF_8))
                .collect(Collectors.joining("&"));
        String request = String.join("\n", "GET", "/", query, "host:" + HOST, "", "host", sha256(""));
        String scope = field(login, "X-Amz-Credential").split("/", 2)[1];
        byte[] key = utf8("AWS4" + SECRET);
        for (String part : scope.split("/")) {
            key = hmac(key, part);
        }
        String signed = String.join("\n", "AWS4-HMAC-SHA256", field(login, "X-Amz-Date"), scope, sha256(request));
        return HexFormat.of().formatHex(hmac(key, signed));
    }

    private static final class Server implements SaslServer {
        private String user;

        @Override
        public byte[] evaluateResponse(byte[] response) throws SaslException {
            try {
                JsonNode login = new ObjectMapper().readTree(response);
                if (!signatureFor(login).equals(field(login, "X-Amz-Signature"))) {
                    throw new SaslAuthenticationException("Hostname verification failed");
                }
                user = field(login, "X-Amz-Credential").split("/")[0];
                return utf8("{\"version\": \"2020_10_22\", \"request-id\": \"1\"}");
            } catch (IOException | GeneralSecurityException e) {
                throw new SaslException("unreadable login", e);
            }
        }

        @Override
        public String getMechanismName() {
            return MECHANISM;
        }

        @Override
        public boolean isComplete() {
            return user != null;
        }

        @Override
        public String getAuthorizationID() {
            return user;
        }

        @Override
        public byte[] unwrap(byte[] bytes, int offset, int length) {
            throw new IllegalStateException();
        }

        @Override
        public byte[] wrap(byte[] bytes, int offset, int length) {
            throw new IllegalStateException();
        }

        @Override
        public Object getNegotiatedProperty(String name) {
            return null;
        }

        @Override
        public void dispose() {}
    }
}
