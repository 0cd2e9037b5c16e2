// 4 goroutines call through_c 10 times each. It makes 3 events, one of them in a callback that
// sleeps and grows its stack. So does a thread that C has started, 10 times.
package main

/*
#include <pthread.h>
#include <unistd.h>
extern void callBack(void);
__attribute__((noinline)) static int through_c(void) { getppid(); callBack(); return getppid() > 0; }
static void *repeat(void *unused) { for (int i = 0; i < 10; i++) { through_c(); getppid(); } return unused; }
static void on_c_thread(void) { pthread_t thread; pthread_create(&thread, 0, repeat, 0); pthread_join(thread, 0); }
*/
import "C"

import (
	"sync"
	"syscall"
	"time"
)

//go:noinline
func grow(depth int) int {
	var room [100]int
	if depth > 0 {
		room[depth%100] = grow(depth - 1)
	}
	return room[depth/2]
}

//export callBack
func callBack() {
	time.Sleep(time.Millisecond)
	syscall.Getppid()
	grow(100)
}

func main() {
	var done sync.WaitGroup
	for g := 0; g < 4; g++ {
		done.Add(1)
		go func() {
			defer done.Done()
			for i := 0; i < 10; i++ {
				C.through_c()
				syscall.Getppid()
			}
		}()
	}
	C.on_c_thread()
	done.Wait()
}
