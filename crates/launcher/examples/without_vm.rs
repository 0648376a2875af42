//! The launcher as `pronto-altjvm` builds it, which loads the VM that `-XXaltjvm` names.

fn main() {
    std::process::exit(pronto_launcher::main(std::env::args_os().collect(), None));
}
