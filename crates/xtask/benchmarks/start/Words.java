import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** A small script's worth of work: regular expressions, maps and allocation. */
public class Words {
    public static void main(String[] arguments) {
        var random = new Random(1);
        var text = new StringBuilder();
        for (int i = 0; i < 20_000; i++) {
            text.append(Integer.toString(random.nextInt(2_000), 36)).append(i % 12 == 0 ? ".\n" : " ");
        }
        var counts = new TreeMap<String, Integer>();
        Pattern.compile("\\w+").matcher(text).results().forEach(word -> counts.merge(word.group(), 1, Integer::sum));
        System.out.println(counts.entrySet().stream().max(Map.Entry.comparingByValue()).orElseThrow());
    }
}
