import eu.rekawek.toxiproxy.Proxy;
import eu.rekawek.toxiproxy.ToxiproxyClient;
import eu.rekawek.toxiproxy.model.ToxicDirection;
import eu.rekawek.toxiproxy.model.ToxicList;
import java.io.IOException;
import java.util.Scanner;

/** The steps of main.go, with Toxiproxy's Java client. */
public final class Steps {
    private static final Scanner INPUT = new Scanner(System.in);

    private static void show(String step, ToxicList toxics) throws IOException {
        System.out.println(step + " " + toxics.getAll().size());
        INPUT.nextLine();
    }

    public static void main(String[] arguments) throws IOException {
        String[] address = arguments[0].split(":");
        ToxiproxyClient client = new ToxiproxyClient(address[0], Integer.parseInt(address[1]));
        client.version();
        client.createProxy("kafka", "127.0.0.1:0", "kafka:9092");
        Proxy proxy = client.getProxies().get(0);
        ToxicList toxics = proxy.toxics();

        toxics.latency("slow", ToxicDirection.DOWNSTREAM, 1).setLatency(300);
        show("slow", toxics);
        toxics.get("slow").remove();
        proxy.disable();
        show("disabled", toxics);
        proxy.enable();
        toxics.bandwidth("bandwidth", ToxicDirection.UPSTREAM, 1);
        toxics.slowClose("slow_close", ToxicDirection.UPSTREAM, 1);
        toxics.timeout("timeout", ToxicDirection.UPSTREAM, 1);
        toxics.resetPeer("reset_peer", ToxicDirection.UPSTREAM, 1);
        toxics.slicer("slicer", ToxicDirection.UPSTREAM, 1, 1);
        toxics.limitData("limit_data", ToxicDirection.UPSTREAM, 1);
        if (toxics.getAll().size() != 6) {
            throw new IllegalStateException("not every toxic is listed");
        }
        client.reset();
        show("reset", client.getProxy("kafka").toxics());
    }
}
