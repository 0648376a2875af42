//! What tools need of a VM: agents and the part of JVMTI that they use, the attach protocol, and `jcmd`'s commands.
//! None of it does any work until a tool asks.

pub mod agents;
pub mod attach;
pub mod commands;
pub mod jvmti;
pub mod listing;

/// Removes what the process has put in `/tmp`.
pub fn remove_files() {
    attach::close();
    listing::withdraw();
}
