//! Lets go of what belongs to the builder's process, before its VM is saved.

use crate::restore::{self, Place};
use runtime::objects::collection;
use runtime::{Class, Loader, Raw, Result, Thread, Value};

/// Closes the jars, and frees the native memory that loading has left in caches.
pub fn release(thread: &mut Thread) -> Result<()> {
    let search = thread.keep(Place::of(restore::application_loader(thread).raw(thread), "ucp").object());
    search.map(|search| thread.call_method(search, "closeLoaders", "()Ljava/util/List;", &[])).transpose()?;
    restore::set_class_path(thread, None)?;
    if let Some(readers) =
        thread.keep(Place::of(restore::application_loader(thread).raw(thread), "moduleToReader").object())
    {
        let open = thread.call_method(readers, "values", "()Ljava/util/Collection;", &[])?.object();
        let open = open
            .map(|open| thread.call_method(open, "toArray", "()[Ljava/lang/Object;", &[]))
            .transpose()?
            .and_then(Value::object);
        let open: Vec<_> = thread
            .raw(open)
            .into_iter()
            .flat_map(Raw::references)
            .flatten()
            .map(|reader| thread.local(reader))
            .collect();
        open.into_iter().try_for_each(|reader| thread.call_method(reader, "close", "()V", &[]).map(drop))?;
        thread.call_method(readers, "clear", "()V", &[])?;
    }
    if Loader::boot().find_loaded(b"jdk/internal/misc/TerminatingThreadLocal").is_some_and(Class::is_initialized) {
        restore::call(thread, "jdk/internal/misc/TerminatingThreadLocal", "threadTerminated", "()V", &[])?;
    }
    thread.object().inspect(|&main| Place::of(main, "threadLocals").set_object(None));
    if collection::has_pending_references() {
        restore::call(thread, "java/lang/ref/Reference", "processPendingReferences", "()V", &[])?;
    }
    Ok(())
}
