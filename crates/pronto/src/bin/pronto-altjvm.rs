//! The launcher without a VM, which `-XXaltjvm` hands over to.

fn main() {
    std::process::exit(launcher::main(std::env::args_os().collect(), None));
}
