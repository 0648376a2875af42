//! Turns what the runtime tells a debugger into events.

use super::calls::method_id;
use super::control::{self, Who};
use super::events::{self, Event, Listener, listeners};
use super::frames::{Place, is_mounting};
use super::{LIVE, Requests, environments, phase, tags};
use classfile::{Instruction, Kind, Opcode};
use runtime::execution::backtrace::{is_carrier_frame, own_frames};
use runtime::execution::debugging::{self, Debugger, Diversion, News, Stop};
use runtime::execution::frames::{Frame, Frames};
use runtime::linking::pool;
use runtime::{Local, Thread, Value};
use std::cell::Cell;

struct Agents;

thread_local! {
    static HIDES_STEPS: Cell<bool> = const { Cell::new(false) };
    /// The identity hash of the exception that is on its way to a handler, or 0.
    static FLYING: Cell<u32> = const { Cell::new(0) };
}

pub fn install() {
    debugging::install(&Agents);
}

/// Whether the thread is still attaching, or is between a virtual thread and its carrier. Agents then hear nothing,
/// and cannot hold it.
fn is_changing_over(thread: &Thread) -> bool {
    if thread.object().is_none_or(|object| Who::of(object) != Who::current(thread)) {
        return true;
    } else if !Who::current(thread).is_virtual {
        return false;
    }
    let is_wrapper =
        |frame: Frame| frame.method().class().name.starts_with(b"java/lang/VirtualThread$VThreadContinuation");
    Frames::of(thread).next().is_some_and(|frame| is_mounting(frame.method()) || is_wrapper(frame))
        || own_frames(thread).any(|frame| is_mounting(frame.method()) && frame.method().name() == b"yield")
        || !Frames::of(thread).any(is_carrier_frame)
}

fn height(thread: &Thread) -> usize {
    own_frames(thread).count()
}

impl Debugger for Agents {
    fn hear(&self, thread: &mut Thread, news: News) {
        if let News::Started = news {
            control::note_identity(thread);
        }
        let who = Who::current(thread);
        let (event, arguments): (_, &[Value]) = match news {
            News::Started => (if who.is_virtual { Event::VirtualThreadStart } else { Event::ThreadStart }, &[]),
            News::Ending => (if who.is_virtual { Event::VirtualThreadEnd } else { Event::ThreadEnd }, &[]),
            _ if phase() != LIVE || is_changing_over(thread) => return,
            News::ClassLoaded(class) => (Event::ClassLoad, &[thread.mirror(class).into()]),
            News::ClassPrepared(class) => (Event::ClassPrepare, &[thread.mirror(class).into()]),
            News::Contending(object) => (Event::MonitorContend, &[object.into()]),
            News::Contended(object) => (Event::MonitorContended, &[object.into()]),
            News::Waiting(object, time) => {
                (Event::MonitorWait, &[object.into(), Value::Bits(time.unwrap_or_default().as_millis() as u64)])
            }
            News::Waited { object, timed_out } => (Event::MonitorWaited, &[object.into(), timed_out.into()]),
        };
        events::post(thread, event, arguments);
        if let News::Ending = news {
            control::forget(who);
            environments().iter().for_each(|environment| _ = environment.requests.lock().threads.remove(&who.id));
        }
    }

    fn stopped<'s>(&self, thread: &mut Thread<'s>, stop: Stop<'s>) -> Result<(), Diversion<'s>> {
        control::update_flags(thread);
        if phase() != LIVE || is_changing_over(thread) {
            return Ok(());
        }
        // SAFETY: the frame stays on the stack while it is stopped.
        let frame = unsafe { Frames::of(thread).detach() }.next().expect("only methods have stops");
        let mut stopped = Stopped { thread, frame };
        let diversion = stopped.report(stop).err();
        match diversion {
            Some(Diversion::Return(result)) => _ = stopped.leave(Some(result)),
            Some(Diversion::Pop) => _ = stopped.take_frame_pops(),
            _ => {}
        }
        diversion.map_or(Ok(()), Err)
    }

    fn has_suspended(&self, thread: &Thread) -> bool {
        control::is_suspended(Who::current(thread)) && !is_changing_over(thread)
    }

    fn await_resumption(&self, thread: &mut Thread) {
        control::await_resumption(thread);
    }

    fn switched(&self, thread: &Thread) {
        control::note_identity(thread);
    }

    fn collecting(&self, is_done: bool) {
        let event = if is_done { Event::CollectionEnd } else { Event::CollectionStart };
        is_done.then(tags::sweep);
        listeners(event, 0, |_| true).iter().for_each(|listener| listener.call_plainly(&[]));
    }

    fn linking(&self, body: &mut dyn FnMut()) {
        let id = runtime::thread::current().map_or(0, |record| Who::current(record).id);
        let hid = HIDES_STEPS.replace(!listeners(Event::Step, id, |_| true).is_empty());
        body();
        HIDES_STEPS.set(hid);
    }
}

/// A thread at a stop of its newest frame.
struct Stopped<'a, 's> {
    thread: &'a mut Thread<'s>,
    frame: Frame<'static>,
}

type Course<'s> = Result<(), Diversion<'s>>;

impl<'s> Stopped<'_, 's> {
    fn listeners(&self, event: Event, passes: impl Fn(&Requests) -> bool) -> Vec<Listener> {
        listeners(event, Who::current(self.thread).id, passes)
    }

    /// Tells of an event whose arguments start with the thread and the method.
    fn tell(&mut self, listeners: Vec<Listener>, rest: &[Value]) -> Course<'s> {
        if listeners.is_empty() {
            return Ok(());
        }
        let method = Value::Bits(method_id(self.frame.method()) as u64);
        events::tell(self.thread, listeners, &[&[method], rest].concat());
        control::pause(self.thread, height)
    }

    /// The same with the location next.
    fn tell_here(&mut self, listeners: Vec<Listener>, rest: &[Value]) -> Course<'s> {
        self.tell(listeners, &[&[Place::of(self.frame).location.into()], rest].concat())
    }

    fn report(&mut self, stop: Stop<'s>) -> Course<'s> {
        // A thread that is suspended here has made its step already when the debugger asks for one.
        let steppers = self.listeners(Event::Step, |_| !HIDES_STEPS.get());
        control::pause(self.thread, height)?;
        match stop {
            Stop::Entry => self.tell(self.listeners(Event::MethodEntry, |_| true), &[]),
            Stop::Instruction => self.execute(steppers),
            Stop::Handler(exception) => {
                FLYING.set(0);
                self.tell_here(self.listeners(Event::ExceptionCatch, |_| true), &[exception.into()])?;
                self.execute(self.listeners(Event::Step, |_| !HIDES_STEPS.get()))
            }
            Stop::Result(result) => self.leave(Some(result)),
            Stop::Exception(exception) => self.throw(exception),
            Stop::Unwinding => self.leave(None),
        }
    }

    fn instruction(&self) -> Option<Instruction> {
        Instruction::decode(self.frame.linkage.code()?.bytecode, self.frame.bci().into())
    }

    /// The value that lies so many words below the top of the operand stack.
    fn operand(&self, kind: Kind, above: usize) -> Value<'s> {
        let index = self.frame.operands().end - above - kind.slots();
        match kind {
            Kind::Void => Value::Bits(0),
            Kind::Reference => self.thread.keep(self.frame.object(index)).into(),
            _ => Value::Bits(self.frame.bits(index)),
        }
    }

    fn execute(&mut self, steppers: Vec<Listener>) -> Course<'s> {
        self.tell_here(steppers, &[])?;
        let (method, bci) = (self.frame.method(), self.frame.bci().into());
        let id = method_id(method);
        let breakers = self.listeners(Event::Breakpoint, |requests| requests.watches.has_breakpoint(id, bci));
        // The user may step on from a breakpoint in code that links an instruction.
        HIDES_STEPS.set(HIDES_STEPS.get() && breakers.is_empty());
        self.tell_here(breakers, &[])?;
        let Instruction { opcode, index, .. } = self.instruction().expect("only bytecode has instructions");
        match opcode {
            Opcode::Getstatic | Opcode::Getfield => self.access(Event::FieldRead, index),
            Opcode::Putstatic | Opcode::Putfield => self.access(Event::FieldWrite, index),
            _ if opcode.is_return() => self.leave(Some(self.operand(method.result_kind, 0))),
            _ => Ok(()),
        }
    }

    fn access(&mut self, event: Event, index: u16) -> Course<'s> {
        let user = self.frame.method().class();
        let flag = abi::field_flag(user.pool().name_and_type(index).0);
        if self.listeners(event, |requests| requests.watches.flags().any(|other| other == flag)).is_empty() {
            return Ok(());
        }
        let is_static = self.instruction().is_some_and(|it| matches!(it.opcode, Opcode::Getstatic | Opcode::Putstatic));
        let linked = self.thread.unstepped(|thread| {
            let field = pool::field(thread, user, index)?;
            if is_static { field.class().initialize(thread).map(|()| field) } else { Ok(field) }
        });
        let field = linked.map_err(|_| Diversion::Throw(self.thread.take_exception().expect("linking has thrown")))?;
        let kind = if event == Event::FieldWrite { field.kind } else { Kind::Void };
        let object = if is_static { Value::NULL } else { self.operand(Kind::Reference, kind.slots()) };
        let happens = field.is_static() == is_static && (is_static || object.object().is_some());
        let listeners = self.listeners(event, |requests| happens && requests.watches.has_field(event, field));
        let (class, id) = (self.thread.mirror(field.class()).into(), Value::Bits(field.address() as u64));
        let letter = if field.kind == Kind::Reference { b'L' } else { field.descriptor()[0] };
        self.tell_here(listeners, &[class, object, id, Value::Bits(letter.into()), self.operand(kind, 0)])
    }

    fn throw(&mut self, exception: Local<'s>) -> Course<'s> {
        let hash = exception.raw(self.thread).identity_hash(self.thread);
        let is_new = FLYING.replace(hash) != hash || self.instruction().is_some_and(|it| it.opcode == Opcode::Athrow);
        let listeners = self.listeners(Event::Exception, |_| is_new);
        if listeners.is_empty() {
            return Ok(());
        }
        // SAFETY: as for the frame that has stopped.
        let frames = unsafe { Frames::of(self.thread).detach() }.take_while(|&frame| !is_carrier_frame(frame));
        let (method, bci) =
            debugging::handler_of(self.thread, frames, exception).map_or((0, 0), |(it, bci)| (method_id(it), bci));
        let course =
            self.tell_here(listeners, &[exception.into(), Value::Bits(method as u64), Value::Bits(bci.into())]);
        // Methods that the debugger has called may have thrown others.
        FLYING.set(hash);
        course
    }

    /// Those that want to hear of this frame's end, which is only told once.
    fn take_frame_pops(&self) -> Vec<Listener> {
        let (id, height) = (Who::current(self.thread).id, std::cell::LazyCell::new(|| height(self.thread)));
        let has_asked = |requests: &Requests| {
            requests.threads.get(&id).is_some_and(|it| it.frame_pops.iter().any(|pop| pop.height == *height))
        };
        let listeners = self.listeners(Event::FramePop, has_asked);
        for environment in environments().into_iter().filter(|it| has_asked(&it.requests.lock())) {
            environment.for_thread(id, |requests| requests.frame_pops.retain(|pop| pop.height < *height));
            control::relax_flags();
        }
        listeners
    }

    /// The frame returns a result, or is left by an exception.
    fn leave(&mut self, result: Option<Value<'s>>) -> Course<'s> {
        let arguments = [result.is_none().into(), result.unwrap_or(Value::Bits(0))];
        let flying = FLYING.get();
        self.tell(self.listeners(Event::MethodExit, |_| true), &arguments)?;
        self.tell(self.take_frame_pops(), &arguments[..1]).inspect(|()| FLYING.set(flying))
    }
}
