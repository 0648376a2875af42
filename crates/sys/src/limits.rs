//! How much memory and address space and how many processors the process may use, container limits included.

use std::fs::read_to_string;
use std::path::Path;
use std::sync::OnceLock;

/// The address space in which every reservation can have its full size, with plenty to spare.
const AMPLE_ADDRESS_SPACE: usize = 32 << 30;

pub fn physical_memory() -> u64 {
    // SAFETY: `sysinfo` fills plain data.
    let info = unsafe {
        let mut info: libc::sysinfo = std::mem::zeroed();
        libc::sysinfo(&mut info);
        info
    };
    info.totalram * u64::from(info.mem_unit)
}

/// What `ulimit -v` allows, if it is set.
pub fn address_space() -> Option<usize> {
    static LIMIT: OnceLock<Option<usize>> = OnceLock::new();
    *LIMIT.get_or_init(|| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: it fills plain data.
        unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
        (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as usize)
    })
}

/// How much to reserve for a table that would like this many bytes of addresses.
pub fn share_of(wanted: usize) -> usize {
    const PARTS: usize = 32;
    let parts = address_space().map_or(PARTS, |limit| (limit / (AMPLE_ADDRESS_SPACE / PARTS)).clamp(1, PARTS));
    wanted / PARTS * parts
}

/// The lowest memory limit on this process's control group and its ancestors.
pub fn container_memory() -> Option<u64> {
    ControlGroups::under(Path::new("/"))?.memory()
}

/// The processors in the affinity mask, lowered to the control group's quota if `in_container`.
pub fn processors(in_container: bool) -> u32 {
    // SAFETY: the set is plain data of the stated size.
    let allowed = unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&set), &mut set);
        libc::CPU_COUNT(&set).max(1) as u32
    };
    let quota = in_container.then(|| ControlGroups::under(Path::new("/"))?.processors()).flatten();
    quota.map_or(allowed, |quota| allowed.min(quota.try_into().unwrap_or(u32::MAX)).max(1))
}

/// The groups of this process, at their usual mount points. Finding those in `mountinfo` would slow every start.
struct ControlGroups<'a> {
    root: &'a Path,
    memberships: String,
}

impl<'a> ControlGroups<'a> {
    fn under(root: &'a Path) -> Option<Self> {
        Some(Self { root, memberships: read_to_string(root.join("proc/self/cgroup")).ok()? })
    }

    fn memory(&self) -> Option<u64> {
        self.lowest("memory", |group| number(group, "memory.limit_in_bytes"), |group| number(group, "memory.max"))
    }

    /// A part of a processor counts as one.
    fn processors(&self) -> Option<u64> {
        let share = |quota: u64, period: u64| (period > 0).then(|| quota.div_ceil(period));
        let version_2 = |group: &Path| {
            let text = read_to_string(group.join("cpu.max")).ok()?;
            let (quota, period) = text.trim().split_once(' ')?;
            share(quota.parse().ok()?, period.parse().ok()?)
        };
        self.lowest(
            "cpu",
            |group| share(number(group, "cpu.cfs_quota_us")?, number(group, "cpu.cfs_period_us")?),
            version_2,
        )
    }

    /// A container often has its own group mounted as the top one, which is among the ancestors.
    fn lowest(
        &self,
        controller: &str,
        version_1: impl Fn(&Path) -> Option<u64>,
        version_2: impl Fn(&Path) -> Option<u64>,
    ) -> Option<u64> {
        let limits = self.memberships.lines().filter_map(|line| {
            let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
            let (mount, read): (_, &dyn Fn(&Path) -> _) = match controllers {
                "" => ("", &version_2),
                _ if controllers.split(',').any(|name| name == controller) => (controller, &version_1),
                _ => return None,
            };
            let mount = self.root.join("sys/fs/cgroup").join(mount);
            Path::new(group.trim_start_matches('/')).ancestors().filter_map(|group| read(&mount.join(group))).min()
        });
        limits.min()
    }
}

/// `None` also for `max` and -1, which mean no limit.
fn number(group: &Path, file: &str) -> Option<u64> {
    read_to_string(group.join(file)).ok()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limits(memberships: &str, files: &[(&str, &str)]) -> (Option<u64>, Option<u64>) {
        let root = tempfile::tempdir().unwrap();
        let files = files.iter().map(|&(name, text)| (format!("sys/fs/cgroup/{name}"), text));
        for (name, text) in files.chain([("proc/self/cgroup".into(), memberships)]) {
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, format!("{text}\n")).unwrap();
        }
        let groups = ControlGroups::under(root.path()).unwrap();
        (groups.memory(), groups.processors())
    }

    #[test]
    fn version_2_takes_the_lowest_limit_among_the_ancestors() {
        let files = [
            ("pod/memory.max", "1000"),
            ("pod/app/memory.max", "max"),
            ("pod/cpu.max", "400000 100000"),
            ("pod/app/cpu.max", "150000 100000"),
            ("other/memory.max", "5"),
        ];
        assert_eq!(limits("0::/pod/app", &files), (Some(1000), Some(2)));
        assert_eq!(limits("0::/", &[("memory.max", "max"), ("cpu.max", "max 100000")]), (None, None));
    }

    #[test]
    fn version_1_finds_a_group_that_is_mounted_as_the_top_one() {
        let memberships = "5:cpuset:/docker/1\n4:cpu,cpuacct:/docker/1\n3:memory:/docker/1\n0::/docker/1";
        let files = |quota| {
            [
                ("memory/memory.limit_in_bytes", "2000"),
                ("cpu/cpu.cfs_quota_us", quota),
                ("cpu/cpu.cfs_period_us", "100000"),
            ]
        };
        assert_eq!(limits(memberships, &files("50000")), (Some(2000), Some(1)));
        assert_eq!(limits(memberships, &files("-1")), (Some(2000), None));
    }
}
