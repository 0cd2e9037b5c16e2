// Async functions. handle is called 10 times, and calls leaf twice and boxed once.
use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

// That of std::hint is newer than Debian's compiler.
fn black_box<T>(value: T) -> T {
    let copy = unsafe { std::ptr::read_volatile(&value) };
    std::mem::forget(value);
    copy
}

struct Idle;

impl Wake for Idle {
    fn wake(self: Arc<Self>) {}
}

struct PendOnce(bool);

impl Future for PendOnce {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, _: &mut Context) -> Poll<()> {
        if black_box(std::mem::replace(&mut self.0, true)) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }
}

fn event() {
    black_box(std::os::unix::process::parent_id());
}

fn hidden(future: impl Future<Output = u32> + 'static) -> Pin<Box<dyn Future<Output = u32>>> {
    black_box(Box::pin(future))
}

async fn leaf(number: u32) -> u32 {
    event();
    PendOnce(false).await;
    event();
    number
}

async fn boxed(number: u32) -> u32 {
    event();
    black_box(&[number; 20000])[1] // The frame is large enough to need stack probes.
}

async fn handle(request: u32) -> u32 {
    event();
    let first = leaf(request).await;
    PendOnce(false).await;
    first + leaf(request).await + hidden(boxed(request)).await
}

fn main() {
    let waker = Waker::from(Arc::new(Idle));
    let mut context = Context::from_waker(&waker);
    for request in 0..black_box(10) {
        let mut future = hidden(handle(request));
        while future.as_mut().poll(&mut context).is_pending() {
            event();
        }
    }
}
