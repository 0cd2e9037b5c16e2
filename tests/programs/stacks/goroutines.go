// 8 goroutines call handle 10 times each. A call makes 4 events, sleeps for 5 ms, waits on a channel,
// grows its stack and is preempted. Each goroutine then makes 1 event in quit and is ended there, and
// one more is still parked in linger, after 1 event, when the program ends.
package main

import (
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

func event() { syscall.RawSyscall(syscall.SYS_GETPPID, 0, 0, 0) }

//go:noinline
func grow(depth int) byte {
	var room [512]byte
	room[depth] = 1
	if depth > 0 {
		room[0] = grow(depth - 1)
	}
	return room[depth/2]
}

// It spins with no call until a collection has stopped it, which takes a signal.
func bePreempted() {
	var collected int32
	go func() {
		runtime.GC()
		atomic.StoreInt32(&collected, 1)
	}()
	for atomic.LoadInt32(&collected) == 0 {
	}
}

//go:noinline
func handle(turn int, asks chan chan bool) {
	event()
	time.Sleep(5 * time.Millisecond)
	event()
	answer := make(chan bool)
	asks <- answer
	<-answer
	grow(100)
	event()
	if turn == 0 {
		bePreempted()
	}
	event()
}

//go:noinline
func quit() {
	event()
	runtime.Goexit()
}

//go:noinline
func linger(parked chan bool) {
	event()
	parked <- true
	select {}
}

func main() {
	var done sync.WaitGroup
	asks, parked := make(chan chan bool), make(chan bool)
	go linger(parked)
	<-parked
	go func() {
		for answer := range asks {
			event()
			answer <- true
		}
	}()
	for g := 0; g < 8; g++ {
		done.Add(1)
		go func() {
			defer done.Done()
			for turn := 0; turn < 10; turn++ {
				handle(turn, asks)
				event()
			}
			quit()
		}()
	}
	done.Wait()
	for runtime.NumGoroutine() > 3 {
		runtime.Gosched()
	}
}
