// A free function, a generic one, a method, two traits with a method of one name, and a closure.
use std::fmt;

struct Point(u32);

impl Point {
    #[inline(never)]
    fn norm(&self) -> u32 {
        opaque(self.0) * 3
    }

    #[inline(always)]
    fn shifted(&self) -> u32 {
        opaque(self.0) + 5
    }
}

impl fmt::Display for Point {
    #[inline(never)]
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("display")
    }
}

impl fmt::Debug for Point {
    #[inline(never)]
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("debug")
    }
}

#[inline(never)]
fn widen<T: Copy + Into<u64>>(x: T) -> u64 {
    opaque(x).into() + 1
}

fn main() {
    let point = Point(opaque(2));
    let add = |x| x + point.norm();
    let closure: &dyn Fn(u32) -> u32 = opaque(&add);
    let sum = widen(opaque(1u8)) + widen(opaque(1u32));
    println!("{point} {point:?} {sum} {}", closure(point.shifted()));
}

// std::hint::black_box is too new for Debian 12's rustc.
#[inline(always)]
fn opaque<T: Copy>(x: T) -> T {
    unsafe { std::ptr::read_volatile(&x) }
}
