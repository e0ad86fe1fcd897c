// The plain place of builds.c, in Rust.
use std::io::Read;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

static ARRIVALS: AtomicUsize = AtomicUsize::new(0);

#[inline(never)]
fn inner(blocks: bool) {
    ARRIVALS.fetch_add(1, SeqCst);
    if blocks {
        let _ = std::io::stdin().read(&mut [0]);
    }
    while ARRIVALS.load(SeqCst) < 9 {}
}

#[inline(always)]
fn inlined(blocks: bool) {
    inner(blocks);
    ARRIVALS.store(0, SeqCst);
}

#[inline(never)]
fn outer(blocks: bool) {
    inlined(blocks);
}

fn main() {
    for (name, blocks) in [("r-plain", false), ("b-plain", true)] {
        let thread = std::thread::Builder::new().name(name.into());
        thread.spawn(move || outer(blocks)).unwrap();
    }
    while ARRIVALS.load(SeqCst) < 2 {
        std::thread::yield_now();
    }
    println!("ready");
    loop {
        std::thread::park();
    }
}
