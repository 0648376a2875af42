//! The flags that `HotSpotDiagnosticMXBean` and the like show: those that mean something here, with the values in force.

use abi::object::object_alignment;
use entry_macro::jvm_entry;
use runtime::thread::doorway::Handle;
use runtime::{Local, Result, Thread, errors, vm};

pub(super) enum Setting {
    Switch(bool),
    Text(String),
    Integer(u64),
    Real(f64),
}

impl std::fmt::Display for Setting {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.pad(&match self {
            Self::Switch(is_on) => is_on.to_string(),
            Self::Text(text) => text.clone(),
            Self::Integer(number) => (*number as i64).to_string(),
            Self::Real(number) => format!("{number:.6}"),
        })
    }
}

fn spell((name, setting): (&str, Setting)) -> String {
    match setting {
        Setting::Switch(is_on) => format!("-XX:{}{name}", if is_on { '+' } else { '-' }),
        _ => format!("-XX:{name}={setting}"),
    }
}

pub fn as_option(name: &str) -> Option<String> {
    all().into_iter().find(|flag| flag.0 == name).map(spell)
}

/// All of them on one line.
pub fn as_options() -> String {
    all().into_iter().map(|flag| spell(flag) + " ").collect::<String>() + "\n"
}

/// What `-XX:+PrintFlagsFinal` prints. Launch scripts read the heap's size from it.
pub fn as_table() -> String {
    let row = |(name, setting): (&str, Setting)| {
        let [value_type, kind] = options::VmOptions::classify_flag(name)?;
        let origin = if is_given(name) { "command line" } else { "default" };
        Some(format!("{value_type:>9} {name:40} = {setting:30} {:>20} {{{origin}}}\n", format!("{{{kind}}}")))
    };
    "[Global flags]\n".to_owned() + &all().into_iter().filter_map(row).collect::<String>()
}

/// Libraries read the flags about references and headers to work out the sizes of objects.
pub(super) fn all() -> Vec<(&'static str, Setting)> {
    use Setting::*;
    let options = &vm().options;
    let property = |name: &[u8]| str::from_utf8(options.property(name)?).ok()?.parse().ok();
    vec![
        ("ActiveProcessorCount", Integer(options.active_processors.map_or(u64::MAX, u64::from))),
        ("CrashOnOutOfMemoryError", Switch(options.crash_on_out_of_memory)),
        ("DisableExplicitGC", Switch(options.disable_explicit_gc)),
        ("ExitOnOutOfMemoryError", Switch(options.exit_on_out_of_memory)),
        ("HeapDumpOnOutOfMemoryError", Switch(options.heap_dump_on_out_of_memory)),
        ("InitialHeapSize", Integer(options.initial_heap.unwrap_or(0))),
        // HotSpot's number for locks that stay with a virtual thread when it leaves its carrier.
        ("LockingMode", Integer(2)),
        ("MaxDirectMemorySize", Integer(property(b"sun.nio.MaxDirectMemorySize").unwrap_or(0))),
        ("MaxHeapSize", Integer(vm().heap.max_size() as u64)),
        ("MaxRAMPercentage", Real(options.max_ram_percentage.unwrap_or(25.0))),
        ("ObjectAlignmentInBytes", Integer(object_alignment() as u64)),
        ("OnOutOfMemoryError", Text(String::from_utf8_lossy(&options.on_out_of_memory.join(&b'\n')).into_owned())),
        ("ShowCodeDetailsInExceptionMessages", Switch(options.helpful_null_messages)),
        ("ThreadStackSize", Integer(options.stack_size.map_or(1024, |size| size >> 10))),
        ("UseCompactObjectHeaders", Switch(true)),
        ("UseCompressedClassPointers", Switch(true)),
        ("UseCompressedOops", Switch(true)),
        ("UseContainerSupport", Switch(options.use_container_support)),
    ]
}

/// Whether an option has set the flag.
fn is_given(name: &str) -> bool {
    let short = [("MaxHeapSize", "-Xmx"), ("InitialHeapSize", "-Xms"), ("ThreadStackSize", "-Xss")];
    let prefixes = ["-XX:", "-XX:+", "-XX:-"].map(|start| format!("{start}{name}"));
    let prefixes = || prefixes.iter().map(String::as_str).chain(short.iter().filter(|it| it.0 == name).map(|it| it.1));
    vm().options.input_arguments.iter().any(|given| prefixes().any(|prefix| given.starts_with(prefix.as_bytes())))
}

/// A `jmmVMGlobal`.
#[repr(C)]
pub(super) struct Description {
    name: Handle,
    value: u64,
    sort: i32,
    origin: i32,
    properties: u32,
    reserved: [usize; 2],
}

const FROM_DEFAULT: i32 = 1;
const FROM_COMMAND_LINE: i32 = 2;
const EXTERNAL: u32 = 2;

#[jvm_entry]
pub(super) fn names<'s>(thread: &mut Thread<'s>) -> Result<Local<'s>> {
    crate::string_array(thread, &all().into_iter().map(|(name, _)| name).collect::<Vec<_>>())
}

/// Returns how many of the flags exist. The handles in the descriptions are the caller's, so this opens no scope.
pub(super) unsafe extern "C" fn describe(
    env: runtime::thread::doorway::Env,
    names: Handle,
    places: *mut Description,
    count: i32,
) -> i32 {
    let fill = |thread: &mut Thread| {
        let mut chosen = all();
        // SAFETY: the library passes null or an array of strings.
        if let Some(names) = unsafe { thread.import(names) } {
            let names: Option<Vec<_>> = names.raw(thread).references().map(|name| Some(name?.to_text())).collect();
            let names = names.ok_or_else(|| thread.throw(errors::NULL_POINTER, "flag name is null."))?;
            chosen.retain(|(name, _)| names.iter().any(|wanted| wanted == name));
        }
        chosen.truncate(count as usize);
        for (index, (name, setting)) in chosen.iter().enumerate() {
            let mut export =
                |text: &str| thread.new_string(text).map(|text| thread.export_handle(Some(text.raw(thread))));
            let (sort, value) = match setting {
                Setting::Switch(is_on) => (1, (*is_on).into()),
                Setting::Text(text) => (2, export(text)? as u64),
                Setting::Integer(number) => (3, *number),
                Setting::Real(number) => (4, number.to_bits()),
            };
            let origin = if is_given(name) { FROM_COMMAND_LINE } else { FROM_DEFAULT };
            let description =
                Description { name: export(name)?, value, sort, origin, properties: EXTERNAL, reserved: [0; 2] };
            // SAFETY: the library has room for `count` of them.
            unsafe { places.add(index).write(description) };
        }
        Result::<_>::Ok(chosen.len() as i32)
    };
    // SAFETY: C passes its thread's environment.
    unsafe { runtime::thread::doorway::enter_unscoped(env, fill) }.unwrap_or(0)
}

#[jvm_entry]
pub(super) fn set<'s>(thread: &mut Thread, name: Local<'s>) -> Result<()> {
    let message = format!("VM Option \"{}\" is not writeable", name.raw(thread).to_text());
    Err(thread.throw(errors::ILLEGAL_ARGUMENT, message))
}
