import java.util.List;
import java.util.stream.Collectors;

/** The first use of lambdas, records, string concatenation and formatting. */
public class Streams {
    record Item(String name, int count) { }

    public static void main(String[] arguments) {
        String items = List.of(new Item("a", 1), new Item("b", 2)).stream()
            .filter(item -> item.count() > 0)
            .map(item -> item.name() + ":" + item)
            .collect(Collectors.joining(","));
        System.out.println(items + String.format(" %5.2f", 1.5));
    }
}
