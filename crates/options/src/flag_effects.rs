//! What the `-XX` flags that a program can observe do. All other flags are checked and dropped.

use crate::Verify;
use crate::flags::Value::{self, Integer, Real, Switch, Text};
use crate::parser::Parser;

impl Parser {
    /// The table has already bounded each integer to its flag's type and range.
    pub(crate) fn apply_flag(&mut self, name: &'static str, value: Value) {
        let options = &mut self.options;
        let nonzero = |number: i128| (number > 0).then_some(number as u64);
        let one_in = |parts: i128| nonzero(parts).map(|parts| 100.0 / parts as f64);
        match (name, value) {
            ("UnlockDiagnosticVMOptions", Switch(on)) => self.unlocked.diagnostic = on,
            ("UnlockExperimentalVMOptions", Switch(on)) => self.unlocked.experimental = on,

            ("InitialHeapSize", Integer(size)) => options.initial_heap = nonzero(size),
            ("MinHeapSize", Integer(size)) => self.min_heap = nonzero(size),
            ("NewSize" | "MaxNewSize", Integer(size)) => options.young_size = nonzero(size),
            ("ObjectAlignmentInBytes", Integer(bytes)) => options.object_alignment = bytes as usize,
            ("MaxMetaspaceSize", Integer(size)) => options.max_metaspace = nonzero(size),
            ("MaxRAM", Integer(size)) => options.max_ram = nonzero(size),
            ("MaxRAMPercentage", Real(share)) => options.max_ram_percentage = Some(share),
            ("MinRAMPercentage", Real(share)) => options.min_ram_percentage = Some(share),
            ("InitialRAMPercentage", Real(share)) => options.initial_ram_percentage = Some(share),
            ("MaxRAMFraction", Integer(parts)) => options.max_ram_percentage = one_in(parts),
            ("MinRAMFraction", Integer(parts)) => options.min_ram_percentage = one_in(parts),
            ("InitialRAMFraction", Integer(parts)) => options.initial_ram_percentage = one_in(parts),
            ("ThreadStackSize", Integer(kilobytes)) => options.stack_size = nonzero(kilobytes * 1024),
            ("ActiveProcessorCount", Integer(count)) => options.active_processors = nonzero(count).map(|n| n as u32),
            ("UseContainerSupport", Switch(on)) => options.use_container_support = on,
            ("MaxDirectMemorySize", Integer(size)) => {
                options.set_property(b"sun.nio.MaxDirectMemorySize", size.to_string().as_bytes());
            }
            ("AutoBoxCacheMax", Integer(high)) => {
                options.set_property(b"java.lang.Integer.IntegerCache.high", high.to_string().as_bytes());
            }

            ("UseSharedSpaces", Switch(on)) => options.share = on,
            ("ReduceSignalUsage", Switch(on)) => options.reduce_signals = on,
            ("BytecodeVerificationRemote", Switch(false)) if options.verify != Verify::All => {
                options.verify = Verify::None
            }
            ("BytecodeVerificationLocal", Switch(true)) => options.verify = Verify::All,
            ("DisableExplicitGC", Switch(on)) => options.disable_explicit_gc = on,
            ("ExitOnOutOfMemoryError", Switch(on)) => options.exit_on_out_of_memory = on,
            ("CrashOnOutOfMemoryError", Switch(on)) => options.crash_on_out_of_memory = on,
            ("HeapDumpOnOutOfMemoryError", Switch(on)) => options.heap_dump_on_out_of_memory = on,
            ("HeapDumpPath", Text(path)) => {
                options.heap_dump_path = Some(path.to_vec()).filter(|path| !path.is_empty())
            }
            ("DisableAttachMechanism", Switch(on)) => options.allows_attach = !on,
            ("UsePerfData", Switch(false)) | ("PerfDisableSharedMem", Switch(true)) => options.is_listed = false,
            ("EnableDynamicAgentLoading", Switch(on)) => options.dynamic_agents = Some(on),
            ("StartFlightRecording", _) => self.warn("Pronto has no Flight Recorder, so nothing will be recorded"),
            ("OnOutOfMemoryError", Text([])) => options.on_out_of_memory.clear(),
            ("OnOutOfMemoryError", Text(command)) => options.on_out_of_memory.push(command.to_vec()),
            ("ShowCodeDetailsInExceptionMessages", Switch(on)) => options.helpful_null_messages = on,
            ("DisplayVMOutputToStderr", Switch(on)) => options.prints_to_stderr = on,
            ("PrintFlagsFinal", Switch(on)) => options.prints_flags = on,
            ("PrintCommandLineFlags", Switch(on)) => options.prints_flags_as_options = on,
            ("PrintWarnings", Switch(on)) => self.hides_warnings = !on,
            ("ShowHiddenFrames", Switch(on)) => options.show_hidden_frames = on,
            ("MaxJavaStackTraceDepth", Integer(depth)) => {
                options.max_stack_trace_depth = nonzero(depth).map_or(usize::MAX, |depth| depth as usize);
            }
            ("PrintGC" | "PrintGCDetails", Switch(on)) => options.log.gc = on,

            (
                "UseSerialGC" | "UseParallelGC" | "UseG1GC" | "UseZGC" | "UseShenandoahGC" | "UseEpsilonGC",
                Switch(on),
            ) => {
                self.collectors.retain(|&chosen| chosen != name);
                self.collectors.extend(on.then_some(name));
            }

            ("ProntoCollectInterval", Integer(count)) => options.collect_interval = nonzero(count).map(|n| n as u32),
            ("ProntoOptimize", Switch(on)) => options.optimizer.is_on = on,
            ("ProntoOptimizeAfter", Integer(calls)) => options.optimizer.hurry(nonzero(calls).map(|n| n as u32)),
            ("ProntoExitInterval", Integer(count)) => {
                options.optimizer.exit_interval = nonzero(count).map(|n| n as u32)
            }
            ("UseAVX", Integer(level)) => options.optimizer.newest_avx = level as u8,
            ("ProntoTraceOptimizer", Switch(on)) => options.optimizer.traces = on,
            ("ProntoDumpGraph", Text(part)) => {
                options.optimizer.dump = Some(String::from_utf8_lossy(part).into_owned())
            }
            ("BackgroundCompilation", Switch(on)) => options.optimizer.waits = !on,
            ("ProntoVerifyHeap", Switch(on)) => options.verify_heap = on,
            ("ProntoPerfMap", Switch(on)) => options.perf_map = on,
            ("ProntoTraceCache", Switch(on)) => options.trace_cache = on,
            _ => {}
        }
    }
}
