import jakarta.servlet.http.*;
import java.io.IOException;
import java.util.stream.*;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;

/** Tomcat on loopback, with a servlet that builds a small page. It prints its port. */
public class Server {
    public static void main(String[] arguments) throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "page", new HttpServlet() {
            @Override protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
                response.setContentType("text/html");
                response.getWriter().println(IntStream.range(0, Integer.parseInt(request.getParameter("rows")))
                    .mapToObj(row -> "<li>" + row + ": " + request.getHeader("Host")).collect(Collectors.joining()));
            }
        });
        context.addServletMappingDecoded("/", "page");
        tomcat.start();
        System.out.println(tomcat.getConnector().getLocalPort());
        tomcat.getServer().await();
    }
}
