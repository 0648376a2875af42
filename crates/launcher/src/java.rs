//! A safe face for the handful of JNI functions that the launcher calls.

use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

use jni_sys::{JNI_OK, JNI_VERSION_1_2, JNIEnv, JavaVM, JavaVMInitArgs, JavaVMOption, jclass, jobject, jvalue};

use crate::{BuiltInVm, Bytes};

/// Calls a function of the JNI table.
macro_rules! jni {
    ($java:expr, $function:ident $(, $argument:expr)*) => {
        ((**$java.env).v1_2.$function)($java.env $(, $argument)*)
    };
}

/// A JNI call has failed, and has normally left an exception pending.
pub enum Thrown {
    /// The method that was called has thrown.
    ByMethod,
    /// Something else failed, such as initializing a class or making an object.
    Otherwise,
}

/// A local reference that is not null. The launcher's frame is never left, so it stays valid.
#[derive(Clone, Copy)]
pub struct Object(jobject);

#[derive(Clone, Copy)]
pub struct Class(jclass);

#[derive(Clone, Copy)]
pub enum Argument {
    Boolean(bool),
    Int(i32),
    Long(i64),
    Object(Object),
}

/// A method's name and descriptor. The arguments of a call must match the descriptor.
pub type Method = (&'static CStr, &'static CStr);

/// A running VM, seen from the thread that created it.
pub struct Java {
    vm: *mut JavaVM,
    env: *mut JNIEnv,
    find_boot_class: unsafe extern "system" fn(*mut JNIEnv, *const c_char) -> jclass,
}

impl Java {
    pub fn create(functions: &BuiltInVm, options: &[Bytes]) -> Option<Java> {
        let mut strings: Vec<_> = options.iter().map(|option| terminated(option)).collect();
        let record = |text: &mut Bytes| JavaVMOption { optionString: text.as_mut_ptr().cast(), extraInfo: null_mut() };
        let mut records: Vec<_> = strings.iter_mut().map(record).collect();
        let mut arguments = JavaVMInitArgs {
            version: JNI_VERSION_1_2,
            nOptions: records.len() as i32,
            options: records.as_mut_ptr(),
            ignoreUnrecognized: false,
        };
        let (mut vm, mut env) = (null_mut(), null_mut());
        // SAFETY: the records and their strings outlive the call, and a VM copies what it keeps.
        let status = unsafe { (functions.create_java_vm)(&mut vm, &mut env, (&raw mut arguments).cast()) };
        (status == JNI_OK).then_some(Java { vm, env: env.cast(), find_boot_class: functions.find_boot_class })
    }

    /// Ends the main thread, which reports its uncaught exception, and waits for the program's other threads.
    /// Says whether the thread could be ended.
    pub fn destroy(self) -> bool {
        // SAFETY: `vm` came from `JNI_CreateJavaVM` on this thread, and `self` is not used again.
        unsafe {
            let detached = ((**self.vm).v1_2.DetachCurrentThread)(self.vm) == JNI_OK;
            ((**self.vm).v1_2.DestroyJavaVM)(self.vm);
            detached
        }
    }

    pub fn has_exception(&self) -> bool {
        // SAFETY: `env` belongs to this thread.
        unsafe { jni!(self, ExceptionCheck) }
    }

    /// Prints and clears the pending exception.
    pub fn describe_exception(&self) {
        // SAFETY: `env` belongs to this thread.
        unsafe { jni!(self, ExceptionDescribe) }
    }

    fn checked<T>(&self, value: T) -> Result<T, Thrown> {
        if self.has_exception() { Err(Thrown::ByMethod) } else { Ok(value) }
    }

    pub fn boot_class(&self, name: &CStr) -> Result<Class, Thrown> {
        // SAFETY: `env` belongs to this thread, and the name is a C string.
        non_null(unsafe { (self.find_boot_class)(self.env, name.as_ptr()) }).map(Class)
    }

    pub fn static_boolean(&self, class: Class, name: &CStr) -> Result<bool, Thrown> {
        // SAFETY: the field is looked up in the class that it is read from, with the type that is read.
        unsafe {
            let field = non_null(jni!(self, GetStaticFieldID, class.0, name.as_ptr(), c"Z".as_ptr()))?;
            Ok(jni!(self, GetStaticBooleanField, class.0, field))
        }
    }

    pub fn static_int(&self, class: Class, name: &CStr) -> Result<i32, Thrown> {
        // SAFETY: as for `static_boolean`.
        unsafe {
            let field = non_null(jni!(self, GetStaticFieldID, class.0, name.as_ptr(), c"I".as_ptr()))?;
            Ok(jni!(self, GetStaticIntField, class.0, field))
        }
    }

    /// Calls a static method that returns nothing.
    pub fn call(&self, class: Class, method: Method, arguments: &[Argument]) -> Result<(), Thrown> {
        let method = self.static_method(class, method)?;
        // SAFETY: the method is the class's own, and the arguments match its descriptor.
        unsafe { jni!(self, CallStaticVoidMethodA, class.0, method, values(arguments).as_ptr()) };
        self.checked(())
    }

    /// Calls a static method that returns an object.
    pub fn call_for_object(&self, class: Class, method: Method, arguments: &[Argument]) -> Result<Object, Thrown> {
        let method = self.static_method(class, method)?;
        // SAFETY: the method is the class's own, and the arguments match its descriptor.
        let result = unsafe { jni!(self, CallStaticObjectMethodA, class.0, method, values(arguments).as_ptr()) };
        non_null(self.checked(result)?).map(Object)
    }

    /// Looking a method up initializes its class, so that can fail here.
    fn static_method(&self, class: Class, (name, descriptor): Method) -> Result<jni_sys::jmethodID, Thrown> {
        // SAFETY: the class is a live reference, and the names are C strings.
        non_null(unsafe { jni!(self, GetStaticMethodID, class.0, name.as_ptr(), descriptor.as_ptr()) })
    }

    fn instance_method(&self, class: Class, (name, descriptor): Method) -> Result<jni_sys::jmethodID, Thrown> {
        // SAFETY: the class is a live reference, and the names are C strings.
        non_null(unsafe { jni!(self, GetMethodID, class.0, name.as_ptr(), descriptor.as_ptr()) })
    }

    /// Makes an object with the constructor that has no parameters, and calls a method of it that returns nothing.
    pub fn call_on_new(&self, class: Class, method: Method, arguments: &[Argument]) -> Result<(), Thrown> {
        let constructor = self.instance_method(class, (c"<init>", c"()V"))?;
        // SAFETY: the constructor is the class's own, and takes no arguments.
        let object = non_null(unsafe { jni!(self, NewObjectA, class.0, constructor, values(&[]).as_ptr()) })?;
        let method = self.instance_method(class, method)?;
        // SAFETY: the method belongs to the object's class, and the arguments match its descriptor.
        unsafe { jni!(self, CallVoidMethodA, object, method, values(arguments).as_ptr()) };
        self.checked(())
    }

    /// The text must be ASCII.
    pub fn ascii_string(&self, text: &[u8]) -> Result<Object, Thrown> {
        // SAFETY: ASCII with a final zero is modified UTF-8.
        non_null(unsafe { jni!(self, NewStringUTF, terminated(text).as_ptr().cast()) }).map(Object)
    }

    pub fn byte_array(&self, bytes: &[u8]) -> Result<Object, Thrown> {
        let length = i32::try_from(bytes.len()).map_err(|_| Thrown::Otherwise)?;
        // SAFETY: the array and the slice have the length that is copied.
        unsafe {
            let array = non_null(jni!(self, NewByteArray, length))?;
            jni!(self, SetByteArrayRegion, array, 0, length, bytes.as_ptr().cast());
            self.checked(Object(array))
        }
    }

    /// Makes an array of the objects, and releases each reference, since there may be very many.
    pub fn array(
        &self,
        element_class: Class,
        elements: impl ExactSizeIterator<Item = Result<Object, Thrown>>,
    ) -> Result<Object, Thrown> {
        // SAFETY: the class is a live reference.
        let array =
            non_null(unsafe { jni!(self, NewObjectArray, elements.len() as i32, element_class.0, null_mut()) })?;
        for (index, element) in (0..).zip(elements) {
            let element = element?;
            // SAFETY: both references are live, and the VM checks the index and the type.
            unsafe { jni!(self, SetObjectArrayElement, array, index, element.0) };
            self.checked(())?;
            self.release(element);
        }
        Ok(Object(array))
    }

    /// Frees a reference that will not be used again.
    pub fn release(&self, object: Object) {
        // SAFETY: it is a local reference of this thread.
        unsafe { jni!(self, DeleteLocalRef, object.0) }
    }
}

impl Object {
    /// For the result of a method that is declared to return a class.
    pub fn into_class(self) -> Class {
        Class(self.0)
    }
}

fn non_null<T>(pointer: *mut T) -> Result<*mut T, Thrown> {
    if pointer.is_null() { Err(Thrown::Otherwise) } else { Ok(pointer) }
}

fn terminated(text: &[u8]) -> Bytes {
    [text, b"\0"].concat()
}

fn values(arguments: &[Argument]) -> Vec<jvalue> {
    let value = |argument: &Argument| match *argument {
        Argument::Boolean(z) => jvalue { z },
        Argument::Int(i) => jvalue { i },
        Argument::Long(j) => jvalue { j },
        Argument::Object(Object(l)) => jvalue { l },
    };
    arguments.iter().map(value).collect()
}
