//! The table of functions.

use super::calls::serve;
use super::capabilities::{self, *};
use super::errors::{Error, NOT_AVAILABLE};
use super::{Environment, class_bytes, classes, control, events, frames, heap_walk, members, monitors};
use super::{raw_monitors, system, tags, threads, watches};

#[repr(transparent)]
pub struct Table([*const (); 156]);

// SAFETY: the entries point to code.
unsafe impl Sync for Table {}

extern "C" fn not_available() -> Error {
    NOT_AVAILABLE
}

/// Lists functions by their numbers in the specification, each with the capability that it needs.
macro_rules! table {
    ($($number:literal: $function:expr $(=> $needs:expr)?,)*) => {{
        let mut table = [not_available as *const (); _];
        $({
            unsafe extern "C" fn entry(
                environment: &'static Environment, a: usize, b: usize, c: usize, d: usize, e: usize, float: f64
            ) -> Error {
                // SAFETY: the function's parameters are those of the specification.
                unsafe { serve($function, 0 $(| $needs)?, environment, [a, b, c, d, e], float) }
            }
            table[$number - 1] = entry as *const ();
        })*
        Table(table)
    }};
}

pub static TABLE: Table = table! {
    2: events::set_mode,
    3: classes::all_modules,
    4: threads::all,
    5: control::suspend => SUSPEND,
    6: control::resume => SUSPEND,
    7: control::stop => SIGNAL_THREAD,
    8: threads::interrupt => SIGNAL_THREAD,
    9: threads::info,
    10: monitors::owned => OWNED_MONITORS,
    11: monitors::contended => CONTENDED_MONITOR,
    12: threads::run_agent,
    13: threads::top_groups,
    14: threads::group_info,
    15: threads::group_children,
    16: frames::count,
    17: threads::state,
    18: threads::current,
    19: frames::location,
    20: frames::notify_pop => FRAME_POPS,
    21: frames::local_object => LOCALS,
    22: frames::local::<i32> => LOCALS,
    23: frames::local::<i64> => LOCALS,
    24: frames::local::<f32> => LOCALS,
    25: frames::local::<f64> => LOCALS,
    26: frames::set_local_object => LOCALS,
    27: frames::set_local::<i32> => LOCALS,
    28: frames::set_local::<i64> => LOCALS,
    29: frames::set_local::<f32> => LOCALS,
    30: frames::set_local::<f64> => LOCALS,
    31: raw_monitors::create,
    32: raw_monitors::destroy,
    33: raw_monitors::enter,
    34: raw_monitors::exit,
    35: raw_monitors::wait,
    36: raw_monitors::notify::<false>,
    37: raw_monitors::notify::<true>,
    38: watches::breakpoint::<true> => BREAKPOINTS,
    39: watches::breakpoint::<false> => BREAKPOINTS,
    40: classes::named_module,
    41: watches::reads::<true> => FIELD_READS,
    42: watches::reads::<false> => FIELD_READS,
    43: watches::writes::<true> => FIELD_WRITES,
    44: watches::writes::<false> => FIELD_WRITES,
    45: classes::is_modifiable,
    46: system::allocate,
    47: system::deallocate,
    48: classes::signature,
    49: classes::state,
    50: classes::source_file => SOURCE_FILE,
    51: classes::modifiers,
    52: classes::methods,
    53: classes::fields,
    54: classes::interfaces,
    55: classes::is_interface,
    56: classes::is_array,
    57: classes::loader,
    58: tags::hash_code,
    59: monitors::usage => MONITOR_USAGE,
    60: members::field_name,
    61: members::field_class,
    62: members::field_modifiers,
    63: members::is_field_synthetic => SYNTHETIC,
    64: members::method_name,
    65: members::method_class,
    66: members::method_modifiers,
    67: frames::clear_pops => FRAME_POPS,
    68: members::max_locals,
    69: members::arguments_size,
    70: members::lines => LINES,
    71: members::extent,
    72: members::variables => LOCALS,
    73: class_bytes::set_native_prefix => NATIVE_PREFIX,
    74: class_bytes::set_native_prefixes => NATIVE_PREFIX,
    75: members::bytecode => BYTECODE,
    76: members::is_native,
    77: members::is_method_synthetic => SYNTHETIC,
    78: classes::all_loaded,
    79: classes::initiated_by,
    80: frames::pop => POP_FRAME,
    81: frames::return_object => EARLY_RETURN,
    82: frames::return_number::<i32> => EARLY_RETURN,
    83: frames::return_number::<i64> => EARLY_RETURN,
    84: frames::return_number::<f32> => EARLY_RETURN,
    85: frames::return_number::<f64> => EARLY_RETURN,
    86: frames::return_void => EARLY_RETURN,
    87: class_bytes::redefine => REDEFINE,
    88: system::version,
    89: capabilities::owned,
    90: classes::source_extension => SOURCE_EXTENSION,
    91: members::is_obsolete,
    92: control::switch_list::<true> => SUSPEND,
    93: control::switch_list::<false> => SUSPEND,
    102: threads::storage,
    103: threads::set_storage,
    104: frames::trace,
    106: tags::get => TAGS,
    107: tags::set => TAGS,
    108: tags::collect,
    114: tags::find => TAGS,
    115: heap_walk::follow_references => TAGS,
    118: control::switch_virtual::<true> => SUSPEND | VIRTUAL_THREADS,
    119: control::switch_virtual::<false> => SUSPEND | VIRTUAL_THREADS,
    122: events::set_callbacks,
    127: system::dispose,
    129: system::location_format,
    131: system::property,
    133: system::current_phase,
    139: system::time,
    140: capabilities::potential,
    142: capabilities::add,
    143: capabilities::relinquish,
    144: system::processors,
    145: classes::version,
    146: classes::constant_pool => CONSTANT_POOL,
    147: system::storage,
    148: system::set_storage,
    149: classes::extend_boot_path,
    151: classes::extend_class_path,
    152: class_bytes::retransform => RETRANSFORM,
    153: monitors::owned_with_depths => MONITOR_DEPTHS,
    154: tags::object_size,
    155: frames::receiver => LOCALS,
};
