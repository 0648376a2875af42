// releases: 21 25
// options: -Djava.awt.headless=true
// collect every: 200000
import com.sun.net.httpserver.*;
import java.awt.Color;
import java.awt.image.BufferedImage;
import java.io.*;
import java.net.*;
import java.net.http.*;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.concurrent.*;
import javax.imageio.ImageIO;
import javax.net.ssl.*;

/** The parts of Java SE that rest on the JDK's own native libraries: processes, TLS on loopback, signals, Java 2D. */
public class Platform {
    static final char[] PASSWORD = "password".toCharArray();

    static SSLContext selfSigned() throws Exception {
        Process keytool = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "keytool").toString(),
            "-genkeypair", "-keyalg", "EC", "-dname", "CN=test", "-ext", "san=ip:127.0.0.1", "-keystore", "keys", "-storepass", "password").start();
        System.out.println("keytool: " + keytool.onExit().get().exitValue());
        KeyStore store = KeyStore.getInstance(new File("keys"), PASSWORD);
        new File("keys").delete();
        KeyManagerFactory keys = KeyManagerFactory.getInstance("PKIX");
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        keys.init(store, PASSWORD);
        trust.init(store);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
        return context;
    }

    static void https() throws Exception {
        SSLContext context = selfSigned();
        HttpsServer server = HttpsServer.create(new InetSocketAddress("127.0.0.1", 0), 0, "/", HttpHandlers.of(200, new Headers(), "secret"));
        server.setHttpsConfigurator(new HttpsConfigurator(context));
        server.setExecutor(Executors.newVirtualThreadPerTaskExecutor());
        server.start();
        try (HttpClient client = HttpClient.newBuilder().sslContext(context).proxy(HttpClient.Builder.NO_PROXY).build()) {
            URI address = URI.create("https://127.0.0.1:" + server.getAddress().getPort());
            var response = client.send(HttpRequest.newBuilder(address).build(), HttpResponse.BodyHandlers.ofString());
            System.out.println(response.body() + " over " + response.sslSession().get().getProtocol());
        }
        server.stop(0);
    }

    static void drawing() throws IOException {
        BufferedImage image = new BufferedImage(40, 40, BufferedImage.TYPE_INT_RGB);
        var graphics = image.createGraphics();
        graphics.setRenderingHint(java.awt.RenderingHints.KEY_ANTIALIASING, java.awt.RenderingHints.VALUE_ANTIALIAS_ON);
        graphics.setColor(Color.ORANGE);
        graphics.fillOval(3, 5, 30, 20);
        var encoded = new ByteArrayOutputStream();
        ImageIO.write(image, "png", encoded);
        image = ImageIO.read(new ByteArrayInputStream(encoded.toByteArray()));
        System.out.println(java.util.Arrays.hashCode(image.getRGB(0, 0, 40, 40, null, 0, 40)));
    }

    public static void main(String[] arguments) throws Exception {
        https();
        drawing();
        CompletableFuture<String> received = new CompletableFuture<>();
        sun.misc.Signal.handle(new sun.misc.Signal("USR1"), signal -> received.complete(signal.getName()));
        sun.misc.Signal.raise(new sun.misc.Signal("USR1"));
        System.out.println(received.get());
    }
}
