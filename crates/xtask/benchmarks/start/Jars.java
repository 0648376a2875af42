import java.io.File;
import java.lang.classfile.ClassFile;
import java.lang.constant.ClassDesc;
import java.nio.file.*;
import java.util.*;
import java.util.jar.*;

/** Loads a class from each jar of a long class path. */
public class Jars {
    public static void main(String[] arguments) throws Exception {
        int count = System.getProperty("java.class.path").split(File.pathSeparator).length;
        for (int index = 1; index < count; index++) Class.forName("part" + index + ".Part0");
        System.out.println(count);
    }

    /** Writes the jars, and an argument file for each length of path. */
    static class Maker {
        static final int CLASSES_IN_EACH = 20;

        public static void main(String[] arguments) throws Exception {
            List<String> path = new ArrayList<>(List.of("app.jar"));
            for (int index = 1; index <= 1000; index++) {
                if (index == 1 || index % 100 == 0) {
                    Files.writeString(Path.of("jars-" + index), "-cp " + String.join(File.pathSeparator, path));
                }
                path.add("part" + index + ".jar");
                try (var jar = new JarOutputStream(Files.newOutputStream(Path.of(path.getLast())), new Manifest())) {
                    for (int number = 0; number < CLASSES_IN_EACH; number++) {
                        String name = "part" + index + "/Part" + number;
                        jar.putNextEntry(new JarEntry(name + ".class"));
                        jar.write(ClassFile.of().build(ClassDesc.ofInternalName(name), builder -> {}));
                    }
                }
            }
        }
    }
}
