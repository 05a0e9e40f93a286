import com.fasterxml.jackson.databind.JsonNode;
import java.lang.reflect.Field;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ApiMessageType;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Message;
import org.apache.kafka.common.protocol.ObjectSerializationCache;
import org.apache.kafka.common.protocol.types.BoundField;
import org.apache.kafka.common.protocol.types.RawTaggedField;
import org.apache.kafka.common.protocol.types.Schema;
import org.apache.kafka.common.protocol.types.TaggedFields;

/**
 * Prints random messages made by Kafka's own classes, for every API and version on the class path:
 * "KEY VERSION request|response HEX JSON". Arguments: a seed, and how many of each.
 */
public final class RandomMessages {
    private final Random random;
    private short version;

    private RandomMessages(long seed) {
        random = new Random(seed);
    }

    private byte[] bytes() {
        byte[] bytes = new byte[List.of(0, 1, 2, 3, 200).get(random.nextInt(5))];
        random.nextBytes(bytes);
        return bytes;
    }

    /** The class has moved between releases. */
    private Object records(Class<?> base) throws ReflectiveOperationException {
        return Class.forName(base.getPackageName() + ".MemoryRecords")
                .getMethod("readableRecords", ByteBuffer.class).invoke(null, ByteBuffer.wrap(bytes()));
    }

    @SuppressWarnings("unchecked")
    private Object collection(Type type) throws ReflectiveOperationException {
        boolean isList = type instanceof ParameterizedType;
        Type generic = isList ? type : ((Class<?>) type).getGenericSuperclass();
        Collection<Object> items = isList ? new ArrayList<>()
                : (Collection<Object>) ((Class<?>) type).getConstructor().newInstance();
        for (int count = random.nextInt(3); count > 0; count--) {
            items.add(value(((ParameterizedType) generic).getActualTypeArguments()[0], false));
        }
        return items;
    }

    private Object value(Type type, boolean unsigned) throws ReflectiveOperationException {
        if (!(type instanceof Class<?> kind) || Collection.class.isAssignableFrom(kind)) {
            return collection(type);
        }
        return switch (kind.getSimpleName()) {
            case "boolean" -> random.nextBoolean();
            case "byte", "Byte" -> (Object) (byte) random.nextInt();
            case "short", "Short" -> (Object) (short) random.nextInt();
            case "int", "Integer" -> (Object) (unsigned ? random.nextInt(1 << 16) : random.nextInt());
            case "long", "Long" -> (Object) random.nextLong();
            case "double" -> (Object) random.nextGaussian();
            case "String" -> "a\"\\\u00e9\u4e16".repeat(List.of(0, 1, 30).get(random.nextInt(3)));
            case "Uuid" -> new Uuid(random.nextLong(), random.nextLong());
            case "byte[]" -> bytes();
            case "ByteBuffer" -> ByteBuffer.wrap(bytes());
            case "BaseRecords" -> records(kind);
            default -> fill((Message) kind.getConstructor().newInstance());
        };
    }

    private void fillField(Message message, org.apache.kafka.common.protocol.types.Field definition)
            throws ReflectiveOperationException {
        for (Field field : message.getClass().getDeclaredFields()) {
            if (field.getName().equalsIgnoreCase(definition.name.replace("_", ""))) {
                // Older releases call these records nullable, and then cannot write a null.
                boolean isNull = definition.type.isNullable() && random.nextInt(5) == 0
                        && !definition.name.equals("unaligned_records");
                boolean unsigned = definition.type.toString().equals("UINT16");
                field.setAccessible(true);
                field.set(message, isNull ? null : value(field.getGenericType(), unsigned));
                return;
            }
        }
        throw new NoSuchFieldException(definition.name);
    }

    /** Older releases have no accessor for them. */
    @SuppressWarnings("unchecked")
    private static Collection<org.apache.kafka.common.protocol.types.Field> definitions(TaggedFields tagged)
            throws ReflectiveOperationException {
        Field byTag = TaggedFields.class.getDeclaredField("fields");
        byTag.setAccessible(true);
        return new TreeMap<>((Map<Integer, org.apache.kafka.common.protocol.types.Field>) byTag.get(tagged)).values();
    }

    private Message fill(Message message) throws ReflectiveOperationException {
        Schema schema = (Schema) message.getClass().getField("SCHEMA_" + version).get(null);
        for (BoundField bound : schema.fields()) {
            if (!(bound.def.type instanceof TaggedFields tagged)) {
                fillField(message, bound.def);
                continue;
            }
            for (var definition : definitions(tagged)) {
                if (random.nextBoolean()) {
                    fillField(message, definition);
                }
            }
            if (random.nextInt(3) == 0) {
                message.unknownTaggedFields().add(new RawTaggedField(50 + random.nextInt(200), bytes()));
            }
        }
        return message;
    }

    private void print(ApiMessage message, String side) throws ReflectiveOperationException {
        fill(message);
        ObjectSerializationCache cache = new ObjectSerializationCache();
        ByteBuffer bytes = ByteBuffer.allocate(message.size(cache, version));
        message.write(new ByteBufferAccessor(bytes), cache, version);
        JsonNode json = (JsonNode) Class.forName(message.getClass().getName() + "JsonConverter")
                .getMethod("write", message.getClass(), short.class, boolean.class)
                .invoke(null, message, version, false);
        System.out.printf("%d %d %s %s %s%n", message.apiKey(), version, side,
                HexFormat.of().formatHex(bytes.array()), json);
    }

    public static void main(String[] arguments) throws ReflectiveOperationException {
        RandomMessages maker = new RandomMessages(Long.parseLong(arguments[0]));
        for (ApiMessageType api : ApiMessageType.values()) {
            for (short version = api.lowestSupportedVersion(); version <= api.highestSupportedVersion(true); version++) {
                maker.version = version;
                for (int count = Integer.parseInt(arguments[1]); count > 0; count--) {
                    maker.print(api.newRequest(), "request");
                    maker.print(api.newResponse(), "response");
                }
            }
        }
    }
}
