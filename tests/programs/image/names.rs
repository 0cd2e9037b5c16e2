// A free function, a generic one, a method, two traits with a method of one name, and a closure.
use std::fmt;
use std::hint::black_box;

struct Point(u32);

impl Point {
    #[inline(never)]
    fn norm(&self) -> u32 {
        black_box(self.0) * 3
    }

    #[inline(always)]
    fn shifted(&self) -> u32 {
        black_box(self.0) + 5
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
fn widen<T: Into<u64>>(x: T) -> u64 {
    black_box(x).into() + 1
}

fn main() {
    let point = Point(black_box(2));
    let add = |x| x + point.norm();
    let closure: &dyn Fn(u32) -> u32 = black_box(&add);
    let sum = widen(black_box(1u8)) + widen(black_box(1u32));
    println!("{point} {point:?} {sum} {}", closure(point.shifted()));
}
