//! How much memory and how many processors the process may use, container limits included.

use std::fs::read_to_string;
use std::path::Path;

pub fn physical_memory() -> u64 {
    // SAFETY: `sysinfo` fills plain data.
    let info = unsafe {
        let mut info: libc::sysinfo = std::mem::zeroed();
        libc::sysinfo(&mut info);
        info
    };
    info.totalram * u64::from(info.mem_unit)
}

/// The lowest memory limit on this process's control group and its ancestors.
pub fn container_memory() -> Option<u64> {
    let groups = read_to_string("/proc/self/cgroup").ok()?;
    let limits = groups.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (mount, file) = match controllers {
            "" => ("/sys/fs/cgroup", "memory.max"),
            "memory" => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
            _ => return None,
        };
        let limit = |group: &Path| read_to_string(Path::new(mount).join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(limit).min()
    });
    limits.min()
}

/// The processors in the affinity mask, lowered to the control group's quota if `in_container`.
pub fn processors(in_container: bool) -> u32 {
    if in_container {
        return std::thread::available_parallelism().map_or(1, |count| count.get() as u32);
    }
    // SAFETY: the set is plain data of the stated size.
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&set), &mut set);
        libc::CPU_COUNT(&set).max(1) as u32
    }
}
