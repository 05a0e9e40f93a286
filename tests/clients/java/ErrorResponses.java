import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.protocol.ObjectSerializationCache;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.RequestAndSize;

/**
 * Reads requests as lines of "KEY VERSION HEX". For each it prints, in hex, the response that a
 * broker makes when handling it ends in the error that the argument names.
 */
public final class ErrorResponses {
    private ErrorResponses() {}

    /** What the method takes has changed between releases. */
    private static AbstractRequest parse(ApiKeys key, short version, ByteBuffer body)
            throws ReflectiveOperationException {
        Method parser = Arrays.stream(AbstractRequest.class.getMethods())
                .filter(method -> method.getName().equals("parseRequest")).findFirst().orElseThrow();
        Object input = parser.getParameterTypes()[2] == ByteBuffer.class ? body : new ByteBufferAccessor(body);
        return ((RequestAndSize) parser.invoke(null, key, version, input)).request;
    }

    private static String answer(String[] words, Errors error) throws ReflectiveOperationException {
        short version = Short.parseShort(words[1]);
        ByteBuffer body = ByteBuffer.wrap(HexFormat.of().parseHex(words[2]));
        AbstractRequest request = parse(ApiKeys.forId(Integer.parseInt(words[0])), version, body);
        ApiMessage response = request.getErrorResponse(0, error.exception()).data();
        ObjectSerializationCache cache = new ObjectSerializationCache();
        ByteBuffer bytes = ByteBuffer.allocate(response.size(cache, version));
        response.write(new ByteBufferAccessor(bytes), cache, version);
        return HexFormat.of().formatHex(bytes.array());
    }

    public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null;) {
            System.out.println(answer(line.split(" ", -1), Errors.valueOf(arguments[0])));
        }
    }
}
