//! What happens to the cache when the program changes.

use crate::Site;
use crate::support::{compile, outcome, stock_tool};
use std::fs;

#[test]
fn the_content_of_the_class_path_decides() {
    let site = Site::new();
    let arguments = "-cp first:probe.jar Probe part";
    site.fill(arguments);
    assert_eq!(site.run(arguments), ("1".into(), true));
    site.shell("rm probe.jar; cp 1.jar probe.jar");
    assert_eq!(site.run(arguments), ("1".into(), true));
    site.shell("touch -r probe.jar date; cat 2.jar > probe.jar; touch -r date probe.jar");
    assert_eq!(site.run(arguments), ("2".into(), false));
    site.shell("cp 1.jar probe.jar; mkdir first; cp 2/Part.class first");
    assert_eq!(site.run(arguments), ("2".into(), false));

    // A link that is pointed at a copy changes the classes' code source.
    site.shell("cp 1.jar copy.jar; ln -s 1.jar link.jar");
    site.fill("-cp link.jar Probe part");
    site.shell("ln -sf copy.jar link.jar");
    assert!(!site.run("-cp link.jar Probe part").1);
}

#[test]
fn an_edit_in_a_jar_loses_only_its_package() {
    let site = Site::new();
    let build = |edited: u32, unused: u32| {
        site.shell(&format!(
            "echo 'package p; public class Edited {{ public static int value() {{ return {edited}; }} }}' > Edited.java
             echo 'class Unused {{ int value = {unused}; }}' > Unused.java
             echo 'class Main {{ public static void main(String[] a) {{ System.out.println(p.Edited.value()); }} }}' > Main.java
             \"${{JAR%jar}}javac\" -d app Edited.java Unused.java Main.java; \"$JAR\" -c -f app.jar -e Main -C app ."
        ))
    };
    build(1, 1);
    site.fill("-jar app.jar");
    build(1, 2);
    assert_eq!(site.run("-jar app.jar"), ("1".into(), true));
    build(2, 2);
    assert_eq!(site.fill("-jar app.jar"), "2");
    build(3, 2);
    assert_eq!(site.run("-jar app.jar"), ("3".into(), true));
}

#[test]
fn classes_of_other_loaders_are_found_by_content_and_checked_against_their_new_surroundings() {
    let site = Site::new();
    // Enough code to be worth a store. Its fields lie behind those of Base, and it passes a Leaf as a Base.
    let steps: String =
        (0..3000).map(|step| format!("static int m{step}(int n) {{ return n * {step} + 1; }}")).collect();
    let calls: String = (0..3000).map(|step| format!("own = m{step}(own);")).collect();
    let guest = format!(
        "public class Guest extends Base implements Runnable {{ int own; {steps} static void show(Base base) {{}}
         public void run() {{ {calls} show(new Leaf()); System.out.println(own + \" secret \" + this); }} }}"
    );
    let base = |fields: &str| format!("class Base {{ {fields} public String toString() {{ return \"\" + last; }} }}");
    let write = |sources: &[(&str, &str)]| {
        sources.iter().for_each(|(name, text)| fs::write(site.path(name), text).unwrap());
        let paths: Vec<_> = sources.iter().map(|(name, _)| site.path(name)).collect();
        compile(&paths, &["-cp", site.path("guest").to_str().unwrap()], &site.path("guest"));
    };
    let agrees = || {
        let script = "PRONTO_CACHE_FILL=1 \"$JAVA\" $TRACE -cp probe.jar Probe guest";
        let (printed, trace) = outcome(site.command(script).env("TRACE", "-XX:+ProntoTraceCache"));
        assert_eq!(printed, outcome(site.command(script).env("JAVA", stock_tool("java"))).0);
        assert!(trace.contains("classes in"), "{trace}");
        (printed, trace)
    };
    write(&[
        ("Guest.java", &guest),
        ("Base.java", &base("int last = 1;")),
        ("Leaf.java", "class Leaf extends Base {}"),
    ]);
    site.fill("-cp probe.jar Probe guest");
    let (_, trace) = agrees();
    assert!(!trace.contains("classes for"), "{trace}");
    assert_eq!(site.shell("grep -l secret cache/* || true"), "");
    site.shell("cp -p cache/*.classes whole; printf damage | dd of=$(echo cache/*.classes) seek=9000 bs=1 conv=notrunc status=none");
    let traced = site.shell("PRONTO_CACHE_FILL=1 \"$JAVA\" -XX:+ProntoTraceCache -cp probe.jar Probe guest 2>&1");
    assert!(traced.contains("secret 1") && !traced.contains("classes in"), "{traced}");
    site.shell("cp -p whole cache/*.classes");
    write(&[("Base.java", &base("long first = 2, second = 3; int last = 4;"))]);
    assert!(agrees().0.contains("secret 4"));
    write(&[("Leaf.java", "class Leaf {}")]);
    assert!(agrees().0.contains("VerifyError"));
}

#[test]
fn a_class_that_the_program_writes_is_not_loaded_ahead() {
    let site = Site::new();
    assert_eq!(site.fill("-cp classes Probe rewrite 1/Part.class"), "1");
    assert_eq!(site.run("-cp classes Probe rewrite 2/Part.class"), ("2".into(), true));
}

#[test]
fn modules_and_appended_jars_are_saved_while_they_stay_the_same() {
    let site = Site::new();
    site.shell("mkdir mods; for v in 1 2; do echo \"package p; class M { public static void main(String[] a) { System.out.println($v); } }\" > M.java
        \"${JAR%jar}javac\" -d m$v M.java; \"$JAR\" -c -f m$v.jar -C m$v .; done");
    for arguments in ["-p mods -m m/p.M", "-Xbootclasspath/a:\"$PWD/mods/m.jar\" p.M"] {
        site.shell("cp m1.jar mods/m.jar");
        site.fill(arguments);
        assert_eq!(site.run(arguments), ("1".into(), true));
        site.shell("cp m2.jar mods/m.jar");
        assert_eq!(site.run(arguments), ("2".into(), false));
    }
}
