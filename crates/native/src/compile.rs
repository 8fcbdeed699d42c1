//! Has Cranelift compile a plan for this processor.

use std::sync::LazyLock;

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

use crate::emit::Emitter;
use crate::machine::{Image, MachineCode};
use crate::plan::Plan;

/// `None` on a processor that Cranelift does not know, where everything is interpreted.
static ISA: LazyLock<Option<OwnedTargetIsa>> = LazyLock::new(|| {
    let mut flags = settings::builder();
    // The graph has folded constants and shared subexpressions already.
    flags.set("opt_level", "none").ok()?;
    flags.set("enable_verifier", if cfg!(test) { "true" } else { "false" }).ok()?;
    flags.set("unwind_info", "false").ok()?;
    flags.set("enable_probestack", "true").ok()?;
    flags.set("probestack_strategy", "inline").ok()?;
    let isa = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
    (isa.pointer_bytes() == 8).then_some(isa)
});

/// Whether loops may use vectors. A processor that cannot round needs a call for that, which takes no vector.
pub fn has_vectors() -> bool {
    ISA.as_ref().is_some_and(|isa| isa.has_round())
}

/// `None` if there can be no machine code here, as when the system gives no executable memory.
pub fn compile(plan: Plan) -> Option<MachineCode> {
    let isa = ISA.as_deref()?;
    let mut context = Context::new();
    let mut builder_context = FunctionBuilderContext::new();
    let mut image = Image::default();
    for blocks in &plan.functions {
        context.clear();
        let builder = FunctionBuilder::new(&mut context.func, &mut builder_context);
        Emitter::new(builder, isa, &plan, &mut image.call_sites).function(blocks);
        let compiled = context.compile(isa, &mut ControlPlane::default());
        debug_assert!(compiled.is_ok(), "{:?}", compiled.err());
        // Calls go to absolute addresses, so there is nothing to link.
        let compiled = compiled.ok().filter(|compiled| compiled.buffer.relocs().is_empty())?;
        let alignment = (compiled.buffer.alignment as usize).max(16);
        image.bytes.resize(image.bytes.len().next_multiple_of(alignment), 0);
        image.entries.push(image.bytes.len());
        image.bytes.extend_from_slice(compiled.code_buffer());
    }
    MachineCode::load(image, plan)
}
