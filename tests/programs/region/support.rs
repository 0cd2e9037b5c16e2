// What the random Rust programs of generate.c share. They have one thread.

use std::arch::asm;

struct Tally {
    name: &'static str,
    calls: u32,
    events: u32,
}
static mut TALLIES: Vec<Tally> = Vec::new();
static mut OPENED: Vec<usize> = Vec::new();

fn start(name: &'static str) {
    unsafe {
        let at = TALLIES.iter().position(|tally| tally.name == name).unwrap_or(TALLIES.len());
        if at == TALLIES.len() {
            TALLIES.push(Tally { name, calls: 0, events: 0 });
        }
        TALLIES[at].calls += 1;
        OPENED.push(at);
    }
}

fn end(_name: &str) {
    unsafe { OPENED.pop() };
}

fn count_event() {
    unsafe { OPENED.iter().for_each(|&at| TALLIES[at].events += 1) }
}

struct Call(usize);

fn call(name: &'static str) -> Call {
    start(name);
    Call(unsafe { OPENED.len() } - 1)
}

impl Drop for Call {
    fn drop(&mut self) {
        unsafe { OPENED.truncate(self.0) }
    }
}

static mut TURNS: u32 = 3;
static mut TICKS: [u32; 4096] = [0; 4096];
static mut SINK: u32 = 0;
static mut WEIGHTS: [u32; 40] = [0; 40];
static mut NUMBERS: Vec<u32> = Vec::new();
static mut METER: Meter = Meter { sum: 1 };

fn turns() -> u32 {
    unsafe { std::ptr::read_volatile(&TURNS) }
}

fn keep(x: u32) {
    unsafe { std::ptr::write_volatile(&mut SINK, x) }
}

fn tick(line: usize) -> u32 {
    unsafe {
        let next = std::ptr::read_volatile(&TICKS[line]) + 1;
        std::ptr::write_volatile(&mut TICKS[line], next);
        next
    }
}

fn numbers() -> &'static mut Vec<u32> {
    unsafe { &mut NUMBERS }
}

fn meter() -> &'static mut Meter {
    unsafe { &mut METER }
}

#[cold]
fn seldom() {}

macro_rules! worker {
    ($name:ident, $n:literal) => {
        #[inline(never)]
        fn $name(x: u32) -> u32 {
            /*TRUTH count_event(); */
            unsafe {
                asm!(concat!("mov eax, 110; syscall # ", $n),
                     out("rax") _, out("rcx") _, out("r11") _, options(nostack))
            }
            x + turns()
        }
    };
}
worker!(work0, "w0");
worker!(work1, "w1");
worker!(work2, "w2");
worker!(work3, "w3");

struct Meter {
    sum: u32,
}

impl Meter {
    fn of(sum: u32) -> Meter {
        Meter { sum }
    }

    fn read(&self) -> u32 {
        /*TRUTH let _call = call("p::Meter::read"); */
        self.sum
    }

    fn add(&mut self, x: u32) {
        /*TRUTH let _call = call("p::Meter::add"); */
        self.sum += x & 7;
    }
}

struct Guard(u32);

impl Drop for Guard {
    fn drop(&mut self) {
        release(self.0)
    }
}

fn release(held: u32) {
    /*TRUTH let _call = call("p::release"); */
    keep(work3(held));
}

fn is_odd(x: u32) -> bool {
    /*TRUTH let _call = call("p::is_odd"); */
    x & 1 == 1
}

fn limit<T: PartialOrd>(x: T, most: T) -> T {
    /*TRUTH let _call = call("p::limit"); */
    if x > most {
        return most;
    }
    x
}

fn trace(is_wanted: bool, x: u32) {
    /*TRUTH let _call = call("p::trace"); */
    if is_wanted {
        keep(work0(x));
    }
}

fn halve(x: u32) -> Option<u32> {
    /*TRUTH let _call = call("p::halve"); */
    if is_odd(x) {
        return None;
    }
    Some(work2(x) / 2)
}

fn checked(x: u32) -> Option<u32> {
    /*TRUTH let _call = call("p::checked"); */
    Some(halve(work3(x))? % 5)
}

fn weight(at: usize) -> u32 {
    /*TRUTH let _call = call("p::weight"); */
    unsafe { WEIGHTS[at] * 3 + 1 }
}

fn total(count: u32) -> u32 {
    /*TRUTH let _call = call("p::total"); */
    (0..count as usize).map(weight).sum()
}

fn main() {
    let mut sink = 0;
    for i in 0..2 * turns() {
        unsafe { WEIGHTS[i as usize] = sink };
        sink = f4(i * turns() + i + sink % 5);
        sink = f5(i * turns() + i + sink % 5);
        sink = f6(i * turns() + i + sink % 5);
        keep(sink);
        numbers().truncate(20);
    }
    for tally in unsafe { TALLIES.iter() } {
        println!("{},{},{}", tally.name, tally.calls, tally.events);
    }
}
