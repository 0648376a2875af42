//! `#[jvm_entry]`, which makes a plain Rust function callable from C.

use proc_macro::TokenStream;
use quote::{format_ident, quote};
use syn::punctuated::Punctuated;
use syn::{FnArg, Ident, ItemFn, ReturnType, Token, parse_macro_input};

/// Turns `fn(thread: &mut Thread, arguments..) -> R` into an `extern "C"` function that takes a `JNIEnv` instead.
///
/// That function enters the VM, opens a handle scope, and converts the arguments with `FromNative` and the result with
/// `IntoNative`. A name that starts with `JVM_` is exported. With `#[jvm_entry(no_env)]` it takes no `JNIEnv`.
#[proc_macro_attribute]
pub fn jvm_entry(options: TokenStream, item: TokenStream) -> TokenStream {
    let options = parse_macro_input!(options with Punctuated::<Ident, Token![,]>::parse_terminated);
    let ItemFn { attrs, vis, mut sig, block } = parse_macro_input!(item as ItemFn);
    let name = std::mem::replace(&mut sig.ident, format_ident!("body"));
    let doorway = quote!(::runtime::thread::doorway);
    let types: Vec<_> = sig
        .inputs
        .iter()
        .skip(1)
        .filter_map(|input| if let FnArg::Typed(typed) = input { Some(&typed.ty) } else { None })
        .collect();
    let names: Vec<_> = (0..types.len()).map(|index| format_ident!("argument{index}")).collect();
    let result = match &sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, result) => quote!(#result),
    };
    let (env_parameter, env) = match options.iter().any(|option| option == "no_env") {
        true => (quote!(), quote!(#doorway::current_env())),
        false => (quote!(env: #doorway::Env,), quote!(env)),
    };
    let export = name.to_string().starts_with("JVM_").then(|| quote!(#[unsafe(no_mangle)]));
    quote! {
        #(#attrs)*
        #export
        #[allow(non_snake_case, clippy::missing_safety_doc, clippy::extra_unused_lifetimes)]
        #vis unsafe extern "C" fn #name<'s>(
            #env_parameter #(#names: <#types as #doorway::FromNative<'s>>::Native),*
        ) -> <#result as #doorway::IntoNative>::Native {
            #[inline]
            #[allow(clippy::too_many_arguments, clippy::needless_lifetimes)]
            #sig #block

            // SAFETY: native code passes its own thread's environment, and values of the declared types.
            unsafe {
                #doorway::enter::<#result>(#env, |thread| {
                    #(let #names = <#types as #doorway::FromNative<'s>>::from_native(thread, #names)?;)*
                    Ok(body(thread, #(#names),*))
                })
            }
        }
    }
    .into()
}
