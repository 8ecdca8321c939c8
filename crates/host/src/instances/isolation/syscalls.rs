//! A seccomp filter for the ways to change a file that Landlock does not see.
//!
//! No Landlock governs modes, owners or extended attributes, and before Linux 6.2 none governs
//! truncation. A filter cannot tell one file from another, so a change of mode or owner succeeds and
//! does nothing: programs that copy a file expect it to work. The program is written out here, since
//! the usual compilers kill a process of a second architecture, such as a 32-bit server.

use rustix::io::Errno;
use seccompiler::sock_filter;

/// The numbers of the calls on one architecture, from the kernel's tables.
struct Calls {
    /// Its `AUDIT_ARCH_` value.
    architecture: u32,
    /// The `chmod` and `chown` families.
    ignored: &'static [u32],
    /// `truncate`, and the `setxattr` and `removexattr` families.
    refused: &'static [u32],
    /// `open` and `openat`, each with the place of its flags among the arguments.
    opens: &'static [(u32, u32)],
}

const ARCHITECTURES: [Calls; 4] = [
    // x86-64
    Calls {
        architecture: 0xc000_003e,
        ignored: &[90, 91, 268, 92, 93, 94, 260],
        refused: &[76, 188, 189, 190, 197, 198, 199],
        opens: &[(2, 1), (257, 2)],
    },
    // i386
    Calls {
        architecture: 0x4000_0003,
        ignored: &[15, 94, 306, 16, 95, 182, 198, 207, 212, 298],
        refused: &[92, 193, 226, 227, 228, 235, 236, 237],
        opens: &[(5, 1), (295, 2)],
    },
    // AArch64
    Calls {
        architecture: 0xc000_00b7,
        ignored: &[52, 53, 54, 55],
        refused: &[45, 5, 6, 7, 14, 15, 16],
        opens: &[(56, 2)],
    },
    // 32-bit Arm
    Calls {
        architecture: 0x4000_0028,
        ignored: &[15, 94, 333, 16, 95, 182, 198, 207, 212, 325],
        refused: &[92, 193, 226, 227, 228, 235, 236, 237],
        opens: &[(5, 1), (322, 2)],
    },
];

/// Newer ways to do the same, whose callers fall back on the old: `io_uring_setup`, `openat2`,
/// `fchmodat2`, `setxattrat`, `removexattrat` and `file_setattr`. All architectures number them alike.
const ABSENT: [u32; 6] = [425, 437, 452, 463, 466, 469];

/// The calls of x32, which would otherwise pass for unknown ones of x86-64.
const X32: u32 = 0x4000_0000;

const O_ACCMODE: u32 = 0o3;
const O_TRUNC: u32 = 0o1000;

// The instructions of classic BPF, and the offsets in `struct seccomp_data`.
const LOAD: u16 = 0x20;
const AND: u16 = 0x54;
const IF_EQUAL: u16 = 0x15;
const IF_AT_LEAST: u16 = 0x35;
const RETURN: u16 = 0x06;
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;
const ARGUMENTS: u32 = 16;

const ALLOW: u32 = 0x7fff_0000;
const SKIP: u32 = 0x0005_0000;

pub(super) fn close_landlocks_gaps() -> anyhow::Result<()> {
    anyhow::ensure!(
        cfg!(any(
            target_arch = "x86_64",
            target_arch = "x86",
            target_arch = "aarch64",
            target_arch = "arm"
        )),
        "Landlock alone is not enough on this kind of processor; enable user namespaces, or set \
         `isolate = false` in the template"
    );
    let mut program = vec![step(LOAD, ARCHITECTURE)];
    for calls in &ARCHITECTURES {
        program.extend(when(IF_EQUAL, calls.architecture, &calls.filter()));
    }
    program.push(fail(Errno::NOSYS));
    Ok(seccompiler::apply_filter(&program)?)
}

impl Calls {
    fn filter(&self) -> Vec<sock_filter> {
        let mut program = vec![step(LOAD, NUMBER)];
        program.extend(when(IF_AT_LEAST, X32, &[fail(Errno::NOSYS)]));
        for (numbers, verdict) in [
            (self.ignored, step(RETURN, SKIP)),
            (self.refused, fail(Errno::OPNOTSUPP)),
            (&ABSENT[..], fail(Errno::NOSYS)),
        ] {
            let verdict = [verdict];
            program.extend(numbers.iter().flat_map(|number| when(IF_EQUAL, *number, &verdict)));
        }
        for (number, flags) in self.opens {
            // Linux also truncates a file that is opened for reading alone, or with both bits set.
            let mut check = vec![step(LOAD, ARGUMENTS + 8 * flags), step(AND, O_ACCMODE | O_TRUNC)];
            check.extend(when(IF_EQUAL, O_TRUNC, &[fail(Errno::ACCESS)]));
            check.extend(when(IF_EQUAL, O_TRUNC | O_ACCMODE, &[fail(Errno::ACCESS)]));
            check.push(step(RETURN, ALLOW));
            program.extend(when(IF_EQUAL, *number, &check));
        }
        program.push(step(RETURN, ALLOW));
        program
    }
}

fn step(code: u16, k: u32) -> sock_filter {
    sock_filter { code, jt: 0, jf: 0, k }
}

fn fail(error: Errno) -> sock_filter {
    step(RETURN, SKIP | error.raw_os_error().cast_unsigned())
}

fn when(test: u16, value: u32, then: &[sock_filter]) -> Vec<sock_filter> {
    let jf = then.len().try_into().expect("a branch has fewer than 256 steps");
    [&[sock_filter { code: test, jt: 0, jf, k: value }], then].concat()
}
