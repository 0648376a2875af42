//! The baseline compiler, which turns bytecode into position-independent machine code in one pass.
//!
//! Locals always live in the frame. Operands stay on a virtual stack for as long as they can, and are all in the
//! frame wherever paths merge or a method is called. An operand may stand for a local that is never read again, so
//! reference maps must go by the types of locals and not by their liveness.

#![forbid(unsafe_code)]

mod arithmetic;
mod blocks;
mod calls;
mod control;
mod objects;
mod recording;
mod slots;
mod stack;
mod translator;

use abi::{CompiledMethod, MethodSource, Recording};
use classfile::{Kind, access, descriptor};
use masm::Signature;
use translator::{Translator, Workspace};

/// Compiles one method after another, reusing its buffers.
#[derive(Default)]
pub struct Compiler {
    workspace: Workspace,
    parameters: Vec<Kind>,
    output: CompiledMethod,
}

impl Compiler {
    pub fn compile(&mut self, source: &MethodSource) -> &CompiledMethod {
        let Self { workspace, parameters, output } = self;
        let is_static = source.access & access::STATIC != 0;
        parameters.clear();
        parameters.extend((!is_static).then_some(Kind::Reference));
        parameters.extend(descriptor::parameters(source.descriptor).map(Kind::of));
        let signature = Signature {
            parameters,
            result: descriptor::result_kind(source.descriptor),
            is_static,
            is_synchronized: source.access & access::SYNCHRONIZED != 0,
        };

        workspace.masm.reset();
        if let Some(intrinsic) = source.intrinsic {
            workspace.masm.intrinsic(intrinsic, parameters.len());
        }
        match source.code {
            Some(code) => Translator::new(workspace, source, code, signature).translate(),
            None => workspace.masm.native_wrapper(&signature, matches!(source.recording, Recording::Stops(_))),
        }

        let Workspace { masm, blocks, slots, .. } = workspace;
        masm.finish(&mut output.code, &mut output.sites);
        slots.finish(&mut output.slots);
        output.handlers.clear();
        output.handlers.extend(source.code.unwrap_or_default().handlers().map(|handler| {
            // A handler that covers only dead code has no entry, and needs none.
            blocks.at(handler.target.into()).handler_entry.map_or(0, |entry| masm.offset_of(entry))
        }));
        output.entries.clear();
        if matches!(source.recording, Recording::Profile(_)) {
            output.entries.extend(blocks.entries().map(|(bci, label)| (bci as u16, masm.offset_of(label))));
        }
        output
    }
}
