//! The function table, in the order of `jni.h`.

use crate::arrays::*;
use crate::buffers::*;
use crate::calls::*;
use crate::classes::*;
use crate::exceptions::*;
use crate::fields::*;
use crate::invocation::get_java_vm;
use crate::references::*;
use crate::strings::*;

const LENGTH: usize = 236;
const RESERVED: usize = 4;

struct Table([*const (); LENGTH]);

// SAFETY: the entries point to code.
unsafe impl Sync for Table {}

/// Builds the table from groups of functions, each repeated for as many types as it serves.
macro_rules! table {
    ($($count:literal * [$($function:expr),*],)*) => {{
        let (mut table, mut next) = ([std::ptr::null(); LENGTH], RESERVED);
        $(
            let group = [$($function as *const ()),*];
            let end = next + $count * group.len();
            while next < end {
                table[next] = group[group.len() - 1 - (end - 1 - next) % group.len()];
                next += 1;
            }
        )*
        assert!(next == LENGTH);
        Table(table)
    }};
}

static TABLE: Table = table! {
    1 * [get_version, define_class, find_class, from_reflected_method, from_reflected_field, to_reflected_method],
    1 * [get_superclass, is_assignable_from, to_reflected_field],
    1 * [throw, throw_new, exception_occurred, exception_describe, exception_clear, fatal_error],
    1 * [push_local_frame, pop_local_frame, new_global, delete_global, delete_local, is_same_object, new_local],
    1 * [ensure_local_capacity, alloc_object, new_object::dots, new_object::list, new_object::array],
    1 * [get_object_class, is_instance_of, get_method_id],
    // Each family of calls goes through object, five small integers and long; float and double; and void.
    7 * [virtual_word::dots, virtual_word::list, virtual_word::array],
    2 * [virtual_float::dots, virtual_float::list, virtual_float::array],
    1 * [virtual_word::dots, virtual_word::list, virtual_word::array],
    7 * [exact_word::dots, exact_word::list, exact_word::array],
    2 * [exact_float::dots, exact_float::list, exact_float::array],
    1 * [exact_word::dots, exact_word::list, exact_word::array],
    1 * [get_field_id, get_object_field],
    6 * [get_word_field],
    2 * [get_float_field],
    1 * [set_object_field],
    6 * [set_word_field],
    2 * [set_float_field],
    1 * [get_static_method_id],
    7 * [static_word::dots, static_word::list, static_word::array],
    2 * [static_float::dots, static_float::list, static_float::array],
    1 * [static_word::dots, static_word::list, static_word::array],
    1 * [get_static_field_id, get_object_field],
    6 * [get_word_field],
    2 * [get_float_field],
    1 * [set_object_field],
    6 * [set_word_field],
    2 * [set_float_field],
    1 * [new_string, string_length, string_chars, release_string],
    1 * [new_string_utf, string_utf_length, string_utf_chars, release_string],
    1 * [array_length, new_object_array, get_element, set_element],
    1 * [new_booleans, new_bytes, new_chars, new_shorts, new_ints, new_longs, new_floats, new_doubles],
    8 * [get_elements],
    8 * [release_elements],
    8 * [get_region],
    8 * [set_region],
    1 * [register_natives, unregister_natives, monitor_enter, monitor_exit, get_java_vm],
    1 * [string_region, string_utf_region, get_critical, release_critical, string_chars, release_string],
    1 * [new_weak, delete_weak, exception_check, new_direct_buffer, buffer_address, buffer_capacity],
    1 * [reference_type, get_module, is_virtual_thread, string_utf_length_as_long],
};

/// The address of the table.
pub fn functions() -> usize {
    TABLE.0.as_ptr() as usize
}
