//! What the kernel says about the bot's process and about the machine.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::support::Process;
use crate::table::Mebibytes;

/// Many times the 10 ms in which CPU time is counted.
const STILLNESS: Duration = Duration::from_millis(300);

pub struct Meter(PathBuf);

impl Meter {
    pub fn of(process: &Process) -> Self {
        Self(format!("/proc/{}", process.id()).into())
    }

    /// User and system time of all its threads, those that have ended included.
    pub fn cpu(&self) -> Duration {
        let stat = read(self.0.join("stat"));
        let (_, after_name) = stat.rsplit_once(") ").unwrap();
        ticks(after_name.split(' ').skip(11).take(2).map(|count| count.parse::<u64>().unwrap()).sum())
    }

    /// All resident pages, those of the program's file included.
    pub fn memory(&self) -> Mebibytes {
        size(self.0.join("status"), "VmRSS")
    }

    /// Without the pages of files. The system may take those back at any time, which would hide a leak.
    pub fn heap(&self) -> Mebibytes {
        size(self.0.join("status"), "RssAnon")
    }

    /// The most since the process started.
    pub fn peak_memory(&self) -> Mebibytes {
        size(self.0.join("status"), "VmHWM")
    }

    /// Waits until it has stopped using the CPU.
    pub async fn until_still(&self) {
        loop {
            let before = self.cpu();
            tokio::time::sleep(STILLNESS).await;
            if self.cpu() == before {
                return;
            }
        }
    }
}

pub fn hardware() -> String {
    let cores = std::thread::available_parallelism().unwrap();
    let processor = field("/proc/cpuinfo", "model name").unwrap_or_else(|| std::env::consts::ARCH.into());
    let memory = size("/proc/meminfo", "MemTotal").0 / 1024.0;
    format!("{cores} cores of {processor}, {memory:.0} GiB, Linux {}", read("/proc/sys/kernel/osrelease").trim())
}

/// The time for which a virtual machine has wanted a core and its host has not given it one.
pub fn stolen() -> Duration {
    ticks(read("/proc/stat").split_whitespace().nth(8).unwrap().parse().unwrap())
}

fn ticks(count: u64) -> Duration {
    Duration::from_micros(count * 1_000_000 / rustix::param::clock_ticks_per_second())
}

pub fn load_average() -> String {
    read("/proc/loadavg").split(' ').next().unwrap().into()
}

fn size(path: impl AsRef<Path>, name: &str) -> Mebibytes {
    Mebibytes(field(path, name).unwrap().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0)
}

fn field(path: impl AsRef<Path>, name: &str) -> Option<String> {
    read(path).lines().find_map(|line| Some(line.strip_prefix(name)?.split_once(':')?.1.trim().into()))
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).expect("the benchmark needs Linux's /proc")
}
