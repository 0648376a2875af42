//! The mock runtime's side of the contract: helpers, leaf functions, unwinding and the trap handler.

use crate::vm::{CODE_SIZE, MAX_LOCALS, MAX_STACK, Method, Thrown, Vm, read, write};
use abi::*;
use classfile::{Code, FrameTypes, Opcode, descriptor};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;

/// The exception that every helper but `Throw` raises.
pub const EXCEPTION: u32 = 0xE0;
/// Records the first arguments.
pub const LEAF_LOG: u16 = 2;
pub const LEAF_DECLINE: u16 = 3;

static LEAF_FUNCTIONS: [extern "C" fn(&mut Vm) -> LeafResult; 4] = [float_remainder, double_remainder, log, decline];

thread_local! {
    /// The code base, and the stub for a null access.
    static TRAP_TARGET: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

pub fn connect(thread: &mut ThreadHead) {
    thread.run_helper = run_helper as *const () as usize;
    thread.await_safepoint = await_safepoint as *const () as usize;
    thread.leaf_functions = LEAF_FUNCTIONS.as_ptr() as usize;
}

pub fn catch_traps(thread: &ThreadHead) {
    TRAP_TARGET.set((thread.code_base, thread.helper_stubs[Helper::ThrowNullPointer as usize]));
    // SAFETY: Zero is a valid `sigaction`, and the handler has the type that `SA_SIGINFO` asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (on_trap as *const () as usize, libc::SA_SIGINFO);
        libc::sigaction(libc::SIGSEGV, &action, std::ptr::null_mut());
    }
}

extern "C" fn on_trap(_signal: c_int, _info: *mut libc::siginfo_t, context: *mut c_void) {
    let (code_base, stub) = TRAP_TARGET.get();
    // SAFETY: The kernel passed this context, and the assertion shows that Java code trapped.
    unsafe {
        assert!(masm::trap::program_counter(context).wrapping_sub(code_base) < CODE_SIZE);
        masm::trap::redirect(context, stub);
    }
}

extern "C" fn float_remainder(vm: &mut Vm) -> LeafResult {
    let [left, right] = [0, 1].map(|index| f32::from_bits(vm.thread.arguments[index].get() as u32));
    LeafResult { value: (left % right).to_bits().into(), done: 1 }
}

extern "C" fn double_remainder(vm: &mut Vm) -> LeafResult {
    let [left, right] = [0, 1].map(|index| f64::from_bits(vm.thread.arguments[index].get()));
    LeafResult { value: (left % right).to_bits(), done: 1 }
}

extern "C" fn log(vm: &mut Vm) -> LeafResult {
    vm.leaf_log.push(std::array::from_fn(|index| vm.thread.arguments[index].get()));
    LeafResult { value: 0, done: 1 }
}

extern "C" fn decline(vm: &mut Vm) -> LeafResult {
    LeafResult { done: 0, ..log(vm) }
}

extern "C" fn await_safepoint(vm: &mut Vm) {
    vm.helper_log.push(Helper::Safepoint);
    vm.thread.stack_limit.store(0, Relaxed);
}

extern "C" fn run_helper(vm: &mut Vm, slow: &mut SlowFrame, helper: u32) {
    let helper = Helper::ALL[helper as usize];
    let frame = vm.thread.anchor_frame.get();
    assert_eq!(vm.thread.anchor_slow.get(), &raw mut *slow as usize);
    assert_eq!(frame % 16, 0);
    vm.helper_log.push(helper);
    let linkage: usize = read(frame);
    let site = vm.methods.get(&linkage).map(|method| site_at(method, slow.return_address));
    slow.operands[0] = match helper {
        Helper::Resolve => resolve(vm, slow, frame, site.unwrap()),
        Helper::Safepoint | Helper::EnterMethod => {
            vm.thread.stack_limit.store(0, Relaxed);
            if helper == Helper::Safepoint {
                0
            } else {
                (vm.thread.code_base + read::<u32>(slow.method) as usize) as u64
            }
        }
        Helper::NewInstance => {
            let class = resolve(vm, slow, frame, site.unwrap());
            vm.object(class as usize, 24).into()
        }
        Helper::NewArray if slow.operands[1] as i32 >= 0 => {
            let class = resolve(vm, slow, frame, site.unwrap());
            vm.array(class as usize, slow.operands[1] as u32).into()
        }
        // The innermost dimension stands in for the array.
        Helper::NewMultiArray => read::<u32>(frame + frame_local((MAX_LOCALS + site.unwrap().depth - 1).into())).into(),
        Helper::Lock | Helper::Unlock => 0,
        Helper::BindNative => {
            write(vm.thread.native_targets, vm.native_function);
            vm.native_function as u64
        }
        _ => {
            vm.thrown = Some(Thrown { helper, bci: site.map_or(0, |site| site.bci), operands: slow.operands });
            let exception = if helper == Helper::Throw { slow.operands[0] as u32 } else { EXCEPTION };
            unwind(vm, frame, slow.return_address, exception);
            exception.into()
        }
    };
}

fn site_at(method: &Method, address: usize) -> Site {
    *method.sites.iter().find(|site| method.start + site.offset as usize == address).expect("a site")
}

fn resolve(vm: &mut Vm, slow: &mut SlowFrame, frame: usize, site: Site) -> u64 {
    let linkage = read(frame);
    let key = vm.methods[&linkage].slots[usize::from(site.slot)];
    let value = vm.resolutions[&key.index];
    if key.index == vm.relocating_index {
        relocate(vm, slow, frame, site);
    } else {
        let is_store = matches!(key.opcode, Opcode::Putfield | Opcode::Putstatic);
        write(linkage + SLOTS_OFFSET + WORD * usize::from(site.slot), if is_store { value } else { value.abs() });
    }
    value.unsigned_abs()
}

/// Changes every reference that the site describes, as a moving collector would.
fn relocate(vm: &Vm, slow: &mut SlowFrame, frame: usize, site: Site) {
    let method = &vm.methods[&read(frame)];
    let (pool, code) = (vm.pool.view(), Code::new(method.code.as_ref().unwrap()));
    let types = FrameTypes::analyze(pool, code, method.descriptor.as_bytes(), method.is_static);
    let words = types.references_at(pool, code, site.bci).into_iter().filter(|&word| word < MAX_LOCALS + site.depth);
    let registers = (0..VALUE_REGISTERS).filter(|index| site.references >> index & 1 != 0);
    let registers = registers.map(|index| &raw mut slow.registers[index] as usize);
    for root in words.map(|word| frame + frame_local(word.into())).chain(registers) {
        write(root, read::<u32>(root) + u32::from(read::<u32>(root) != 0));
    }
}

fn unwind(vm: &Vm, mut frame: usize, mut address: usize, exception: u32) {
    vm.thread.pending_exception.set(exception);
    while let Some(method) = vm.methods.get(&read(frame)) {
        let (bci, code) = (site_at(method, address).bci, method.code.as_deref().map(Code::new));
        if let Some(entry) = code.unwrap_or_default().handlers().position(|handler| handler.covers(bci.into())) {
            vm.thread.pending_exception.set(0);
            address = method.start + method.handlers[entry] as usize;
            break;
        }
        let native_slots =
            descriptor::parameter_slots(method.descriptor.as_bytes()) + usize::from(!method.is_static) + 2;
        frame += frame_size(if code.is_some() { (MAX_LOCALS + MAX_STACK).into() } else { native_slots });
        address = read(frame - WORD);
    }
    vm.thread.resume_frame.set(frame);
    vm.thread.resume_address.set(address);
}
