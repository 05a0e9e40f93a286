import java.util.Properties;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.connect.cli.ConnectDistributed;

/** A Kafka Connect worker with no connectors. */
final class ConnectDriver extends Driver {
    @Override
    void run() throws InterruptedException {
        String group = options.get("group").asText();
        Properties settings = new Properties();
        settings.put("group.id", group);
        settings.put("listeners", "http://127.0.0.1:0");
        settings.put("plugin.discovery", "service_load");
        settings.put("heartbeat.interval.ms", "300");
        settings.put("session.timeout.ms", options.get("session_ms").asText());
        for (String part : new String[] {"key", "value"}) {
            settings.put(part + ".converter", "org.apache.kafka.connect.storage.StringConverter");
        }
        for (String store : new String[] {"config", "offset", "status"}) {
            settings.put(store + ".storage.topic", group + "-" + store);
            settings.put(store + ".storage.replication.factor", "1");
        }
        settings.put("offset.storage.partitions", "1");
        settings.put("status.storage.partitions", "1");
        var worker = new ConnectDistributed().startConnect(Utils.propsToStringMap(withSettings(settings)));
        commands.take();
        worker.stop();
    }
}
